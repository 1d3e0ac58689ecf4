/* Something that a process has done, which its sampler must act on. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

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
