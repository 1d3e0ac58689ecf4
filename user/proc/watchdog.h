/*
 * A second process that frees the target when racewatch cannot.
 *
 * Only racewatch limits a uprobe that turns hot, so when it stops beating, the watchdog kills it.
 * The two share one table of descriptors. The kernel would close a dead process's links one by one,
 * a tenth of a second each; the watchdog outlives racewatch and closes them all at once.
 */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "base/error.h"

#define WATCHDOG_PATIENCE SECOND

struct watchdog;

/* Call before starting any thread. It starts out resting. */
struct error *watchdog_start(struct watchdog **started);
void watchdog_stop(struct watchdog *watchdog);

/* Promises another beat, or a rest, within WATCHDOG_PATIENCE. Safe in any thread. */
void watchdog_beat(struct watchdog *watchdog);
/* Says that nothing is attached, so racewatch may be stopped until its next beat. */
void watchdog_rest(struct watchdog *watchdog);
