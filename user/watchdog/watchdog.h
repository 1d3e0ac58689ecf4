/*
 * A second process that frees the target when racewatch cannot.
 *
 * Only racewatch limits a uprobe that turns hot, so when it stops beating, the watchdog kills it.
 * The two share one table of descriptors, so the watchdog can close the perf events first.
 *
 * It leaves racewatch's session, and if it may the control groups that could freeze the two
 * together. Whatever ends racewatch ends the watchdog too, as soon as the target is free.
 * If it may not leave, a freeze has the kernel kill both.
 */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "base/error.h"
#include "proc/process.h"

/* It sleeps while beats come this often. Then it kills a racewatch that is stopped or frozen. */
#define WATCHDOG_DOZE (300 * MILLISECOND)
/* And after this long, one that is silent for any reason. */
#define WATCHDOG_PATIENCE SECOND

struct watchdog;

/* Call before starting any thread, and after starting any command. It starts out resting. */
struct error *watchdog_start(struct watchdog **started);
void watchdog_stop(struct watchdog *watchdog);

/* Nothing can harm a frozen target, so racewatch is spared while it is. Call before any beat. */
void watchdog_protect(struct watchdog *watchdog, const struct process *target);
pid_t watchdog_pid(const struct watchdog *watchdog);
/* Readable once somebody has killed the watchdog. */
int watchdog_exit_fd(const struct watchdog *watchdog);

/* Promises another beat, or a rest, within WATCHDOG_PATIENCE. Safe in any thread. */
void watchdog_beat(struct watchdog *watchdog);
/* Says that nothing is attached, so racewatch may be stopped until its next beat. */
void watchdog_rest(struct watchdog *watchdog);
