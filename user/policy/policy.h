/*
 * Why a store or a load is held, and for how long. Events come in through the functions here, and
 * orders go out to an executor (orders.h). Nothing in this folder reads a clock or makes a system
 * call, so the simulator runs it as it is. Its numbers are all in tunables.h.
 *
 * A hold finds a race only if the partner comes meanwhile, and the budget pays for a few holds a
 * second. A program has tens of thousands of stores, of which a few hundred run. So:
 *
 * 1. Timer samples and stacks tell which functions run (profiles.c, stack_scans.c).
 * 2. The survey puts tripwires on the stores of those, and then of all the rest (probe_queue.c),
 * and on the loads that they lead to (readers.c). A tripwire costs nothing until it is hit.
 * 3. A site that has run gets permits to be held, up to --max-pause. What each hold sees decides
 *    which is next (hold_queue.c).
 *
 * site.c has the states that a site goes through. uprobes.c and batches.c turn steps 2 and 3 into
 * orders, or watches.c does where there can be no uprobes. Each acts only while its account is in
 * credit (budget.c), and meter.c charges the accounts for what came of it.
 */
#pragma once

#include "policy/meter.h"
#include "policy/orders.h"

/* For one program, from attach or exec to the next exec. The meter outlasts it. */
struct policy;

struct policy_setup {
    struct executor executor;
    struct meter *meter;
    uint64_t seed;
    int64_t max_pause_ns;
    int64_t longest_spin_ns; /* a longer hold is a park */
    unsigned batches;        /* that can exist at once, up to MOST_BATCHES */
    unsigned watches;        /* debug registers that are not kept for uprobes' holds */
    bool no_uprobes, uses_tracefs;
    bool is_steered;  /* by --focus, --watch or --recheck */
    bool is_confined; /* to the sites of policy_aim_at() */
};

struct policy *policy_create(const struct policy_setup *setup);
/* Frees the sites' histories. */
void policy_destroy(struct policy *policy);

/* --- The program. */

/* Reorders `modules`. */
void policy_add_modules(struct policy *policy, struct code_module **modules, size_t count);
void policy_note_unloaded(struct policy *policy, struct code_module *module);
/* For an unloaded module that has no probed sites, and is about to be freed. */
void policy_forget(struct policy *policy, const struct code_module *module);
/* What the target's memory cgroup has left. No probe goes in before the first of these. */
void policy_note_headroom(struct policy *policy, uint64_t bytes);
/* Forks have had the probes for so long, on so many cores. The executor then takes all out. */
void policy_note_forks(struct policy *policy, unsigned cores, int64_t time_ns);

/* A test has begun, which may use the same code in another way. */
void policy_note_test(struct policy *policy);

/* --- The user. */

void policy_note_focus(struct policy *policy, struct function_ref function);
/* For a site that the executor has made SITE_RETIRED, or that this was called for before. */
void policy_aim_at(struct policy *policy, struct site *site, enum code_class weight);
/* The variable of --watch has been found. */
void policy_note_variable(struct policy *policy);

/* --- What came of orders. */

void policy_note_sample(struct policy *policy, struct function_ref function);
void policy_note_batch(struct policy *policy, unsigned batch, const struct batch_report *report);
void policy_note_near_miss(struct policy *policy, const struct near_miss *near_miss);
void policy_note_watch(struct policy *policy, unsigned watch, const struct watch_report *report);

/* --- What the overlaps showed. */

/* For the site of either side. Does nothing for NULL. */
void policy_note_overlap(struct policy *policy, struct site *site, enum overlap_result result);
/* It will show nothing that the user wants to see. */
void policy_note_suppressed(struct policy *policy, struct site *site);
/* It has shown all that was asked of it. */
void policy_note_rechecked(struct policy *policy, struct site *site);
/* Asks for a probe on `call`, which is in no function's sites, to tell who comes next. */
void policy_request_stack(struct policy *policy, struct site *call, int64_t now_ns);

/* --- Acting. */

struct conditions {
    int64_t now_ns;
    bool is_watching; /* the target's threads may have perf events */
    bool may_probe;   /* uprobes are safe, and the threads are known */
    bool is_clearing; /* tracefs is busy with a batch that has gone */
};

/* Sets tripwires at once, for a program that is just starting. */
void policy_prime(struct policy *policy, int64_t now_ns);
/* Gives the orders that the budget allows now. Returns how long it can be left alone. */
int64_t policy_advance(struct policy *policy, const struct conditions *conditions);
/* Whether any are in the target, or were until lately. */
bool policy_has_probes(const struct policy *policy);
