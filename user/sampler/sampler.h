/* The event loop: it follows the target, and spends the budget on it. */
#pragma once

#include "analysis/findings.h"
#include "model/options.h"
#include "proc/process.h"
#include "watchdog/watchdog.h"

struct sampler;

/* What it points to outlives the sampler. */
struct sampler_request {
    const struct sampler_options *options;
    struct process *process;
    struct watchdog *watchdog;
    struct run *run; /* gets the races and the statistics */
    race_listener *listener;
    void *listener_context;
    bool launched;  /* the target is held at its entry point, or at its second thread */
    bool *is_unfit; /* unless NULL: set if it fails because the options aim at other code */
};

/* Fails, with the target untouched, if the options do not fit it. */
struct error *sampler_create(const struct sampler_request *request, struct sampler **created);
/* Takes every probe out, and judges the last overlaps. NULL is fine. */
void sampler_destroy(struct sampler *sampler);

/* Begins to follow the target. A launched one gets its tripwires now, and any other in a step. */
struct error *sampler_start(struct sampler *sampler);

/*
 * Waits 250 ms at most, less if `wake_fd` is readable, and does the work that is due.
 * Sets `ended` when the target has exited. An error means that sampling cannot go on.
 */
struct error *sampler_step(struct sampler *sampler, int wake_fd, bool *ended);

/* From now on, it is to spend only so much of its budget. */
void sampler_set_portion(struct sampler *sampler, double portion);

/* Between these two, the target is left alone and racewatch may be stopped. */
void sampler_suspend(struct sampler *sampler);
struct error *sampler_resume(struct sampler *sampler);
