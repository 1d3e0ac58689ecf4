/* What a run covered and cost, so that "no races" can be told from "saw nothing". */
#pragma once

#include <stdint.h>

#include "model/outcomes.h"

/* Each name is also the key in JSON and in the recording. */
#define STATS_COUNTERS(X)                                                                          \
    X(elapsed_ns)                                                                                  \
    X(threads)           /* seen, including those that have ended */                               \
    X(modules)           /* whose stores are sampled */                                            \
    X(functions_known)   /* that may be sampled */                                                 \
    X(functions_scanned) /* decoded so far */                                                      \
    X(functions_skipped) /* of those, unsafe to probe */                                           \
    X(stores_known)      /* found in the scanned functions */                                      \
    X(stores_probed)                                                                               \
    X(stores_run)                                                                                  \
    X(stores_shared) /* seen to write where another thread or goroutine wrote */                   \
    X(stores_held)                                                                                 \
    /* Of the stores that ran and are in no race, how far each got: */                             \
    X(stores_never_shared)                                                                         \
    X(stores_never_held)                                                                           \
    X(stores_held_in_vain)                                                                         \
    X(loads_probed)                                                                                \
    X(loads_held)                                                                                  \
    X(holds)                                                                                       \
    X(holds_late) /* over before all the watchpoints were armed */                                 \
    X(holds_parked)                                                                                \
    X(holds_cut_short) /* parks that only stalled the program */                                   \
    X(handovers)       /* holds that a reader took over from a writer at its lock */               \
    X(near_misses)     /* holds during or soon after which another thread came */                  \
    X(overlaps)                                                                                    \
    X(races_suppressed)                                                                            \
    X(overlaps_suppressed)                                                                         \
    X(events_lost)                                                                                 \
    X(unwatched_ns)         /* in which the budget could not afford watchpoints */                 \
    X(runs_without_uprobes) /* 1 if debug registers stood in for them, from any point on */        \
    X(runs_self_patching)   /* 1 if that was because the target may patch its own code */          \
    X(forks)                /* seen running the target's code; brief ones are mostly missed */     \
    X(single_thread_ns)     /* not sampled, as the target had one thread, and had forked */        \
    X(trees)                /* 1 in the recording that a tree has beside those of its processes */ \
    X(processes_missed)     /* of a tree, with threads, and not sampled to their end */            \
    X(unfollowed_ns)        /* in which its new processes could only be looked for */              \
    X(target_cpu_ns)                                                                               \
    X(budget_ns)     /* what the budget allowed */                                                 \
    X(cost_traps_ns) /* probe hits and samples, at a calibrated price each */                      \
    X(cost_holds_ns)                                                                               \
    X(cost_stalls_ns)   /* the most that other threads and forks can have lost */                  \
    X(cost_switches_ns) /* slower context switches */                                              \
    X(cost_own_ns)      /* racewatch's CPU time, attaching included */                             \
    X(loading_ns)       /* its CPU time before sampling began */

/* Why an overlap was not reported: the name, and the words for a summary. */
#define DROP_CAUSES(X)                              \
    X(atomic, "atomic")                             \
    X(runtime, "runtime internals")                 \
    X(over_read, "over-read or masked access")      \
    X(nil_check, "nil check")                       \
    X(two_reads, "both reads")                      \
    X(maybe_ordered, "may be ordered by a release") \
    X(unknown_code, "instruction not identified")

enum drop_cause {
#define X(name, words) DROP_##name,
    DROP_CAUSES(X)
#undef X
    DROP_CAUSE_COUNT
};

struct stats {
#define X(name) uint64_t name;
    STATS_COUNTERS(X)
#undef X
    uint64_t dropped[DROP_CAUSE_COUNT];
    uint64_t outcomes[OUTCOME_COUNT];
    const char *unsampled; /* libraries, with a space between them; interned, or NULL */
};

/* Adds those that are new, for as long as there is room. */
void stats_note_unsampled(struct stats *stats, const char *libraries);

/* All that a run cost. */
static inline uint64_t stats_cost_ns(const struct stats *stats)
{
    return stats->cost_traps_ns + stats->cost_holds_ns + stats->cost_stalls_ns +
           stats->cost_switches_ns + stats->cost_own_ns + stats->loading_ns;
}
