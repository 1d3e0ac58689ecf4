/*
 * The thread that takes probes out. It does nothing that can block, so it still answers when the
 * main loop is reading debug information.
 */
#pragma once

#include "probe/programs.h"
#include "probe/uprobe/links.h"
#include "probe/watchpoints.h"
#include "proc/process.h"
#include "watchdog/watchdog.h"

struct guard;

struct guard_duties {
    const struct programs *programs;
    const struct process *process;
    struct watchdog *watchdog;
    struct links *links;
    struct watchpoints *const *watchpoints; /* for each slot; NULL where one is not in use */
};

struct error *guard_start(const struct guard_duties *duties, struct guard **started);
/* The watchdog rests afterwards, so take every probe out first. */
void guard_stop(struct guard *guard);

struct guard_news {
    pid_t tracer;      /* such as a debugger, for which every probe is being taken out; or 0 */
    int64_t frozen_ns; /* for which not even the guard could run, since the last visit; or 0 */
};

/*
 * The thread that started the guard calls this at each step. If it blocks instead, the probes are
 * taken out; if it stays away for long, the watchdog is left to end racewatch.
 */
struct guard_news guard_visit(struct guard *guard);
