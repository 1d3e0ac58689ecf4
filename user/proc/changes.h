/* Tells at once when a process starts or ends a thread, forks, maps code or execs. */
#pragma once

#include "proc/process.h"

/* Each costs a descriptor and two pages. Further threads, and what they do, go unreported. */
#define CHANGES_MAX_THREADS 4096

struct changes;

struct change {
    enum {
        CHANGE_THREAD_STARTED, /* also for each thread that was there at the start */
        CHANGE_THREAD_ENDED,
        CHANGE_FORKED,      /* `id` is the child, or 0 if there may be one that cannot be named */
        CHANGE_CODE_MAPPED, /* also at the start, and after an exec */
        CHANGE_EXECED,      /* every thread ends before it, and the survivor starts after it */
    } kind;
    pid_t id;
};

typedef VEC(struct change) change_vec;

struct error *changes_open(const struct process *process, struct changes **opened);
void changes_close(struct changes *changes);

/*
 * Readable when changes_take() may have something; the first call always has. Take after each poll
 * that says so, as the next poll may not say it again. A child or an exec may be reported twice.
 */
int changes_fd(const struct changes *changes);
/*
 * Replaces the contents of `taken`. Never blocks. With `lasting_only`, a new thread is followed
 * only if it was there at the last call too.
 */
void changes_take(struct changes *changes, bool lasting_only, change_vec *taken);
