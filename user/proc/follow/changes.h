/*
 * Tells when a process has started or ended a thread, mapped code or exec'ed. It looks at
 * /proc when asked, so the process pays nothing, and each thread costs us four bytes.
 */
#pragma once

#include "proc/follow/change.h"
#include "proc/process.h"

struct changes;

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
