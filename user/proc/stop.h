/* Parks every thread of a process. One thread of ours makes both calls. */
#pragma once

#include "proc/park.h"

typedef VEC(struct park) park_vec;

/* Does not wait. Empty if the process has gone, or has a tracer. */
park_vec stop_process(pid_t pid);
/* A wait that the stop has interrupted is begun again, so the thread sees no EINTR. */
void stop_release(park_vec *threads);
