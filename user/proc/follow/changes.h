/*
 * Tells when a process has started or ended a thread, mapped code or exec'ed. It looks at
 * /proc when asked, so the process pays nothing, and each thread costs us four bytes.
 */
#pragma once

#include "proc/process.h"

struct changes;

struct change {
    enum {
        CHANGE_THREAD_STARTED, /* also for each thread that was there at the start */
        CHANGE_THREAD_ENDED,
        CHANGE_CODE_MAPPED, /* or unmapped; also at the start, and after an exec */
        /* Every thread ends before it, and starts after it. `id` is 0 unless the sideband told. */
        CHANGE_EXECED,
        CHANGE_MAIN_ENDED, /* and other threads run on */
        CHANGE_OVERGROWN,  /* it has `id` threads, which is more than PROCESS_MOST_THREADS */
    } kind;
    pid_t id;
};

typedef VEC(struct change) change_vec;

/* For the first `sideband_ns`, a descriptor tells at once what the main thread does: see
 * perf_sideband.h.
 */
struct error *changes_open(struct process *process, int64_t sideband_ns, struct changes **opened);
void changes_close(struct changes *changes);

/* The sideband's, or -1. Take after each poll that finds it readable: the next one may not. */
int changes_fd(const struct changes *changes);
/*
 * Replaces the contents of `taken`. Call it again and again: some changes take two calls to show.
 * With `lasting_only`, a new thread is reported only if it was there at the last call too.
 */
void changes_take(struct changes *changes, bool lasting_only, change_vec *taken);

/* Whether code has gone since the last take, by dlclose() or exec. An exit does not count. */
bool changes_code_has_gone(struct changes *changes);
