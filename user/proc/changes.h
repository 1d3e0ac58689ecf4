/* Tells at once when a process starts or ends a thread, forks, maps code or execs. */
#pragma once

#include "proc/process.h"

struct changes;

struct change {
    enum {
        CHANGE_THREAD_STARTED, /* also for each thread that was there at the start */
        CHANGE_THREAD_ENDED,
        CHANGE_FORKED, /* `id` is the child, or 0 if events were lost and there may be one */
        CHANGE_CODE_MAPPED,
        CHANGE_EXECED,
    } kind;
    pid_t id;
};

typedef VEC(struct change) change_vec;

struct error *changes_open(const struct process *process, struct changes **opened);
void changes_close(struct changes *changes);

/* Readable when changes_take() has something. The first call always has. */
int changes_fd(const struct changes *changes);
/* Replaces the contents of `taken`. Never blocks. */
void changes_take(struct changes *changes, change_vec *taken);
