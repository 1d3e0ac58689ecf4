/* The model's threads as they meet probes: what each hit and each hold costs, and what it finds. */
#pragma once

#include "base/units.h"
#include "policy/policy.h"
#include "sim/program.h"

/* As in include/abi.h. */
#define LONGEST_SPIN (5 * MILLISECOND)
#define TRAP_HOLD (250 * MICROSECOND)

struct hold {
    int64_t began_ns, ended_ns;
};

struct target {
    const struct model *model;
    struct stats *stats;
    uint64_t seed;
    bool is_armed_first; /* as without uprobes */
    int64_t longest_hold_ns;
    struct reading reading;            /* its totals */
    int64_t credit_ns[ACCOUNT_COUNT];  /* for holds */
    VEC(struct hold) holds;            /* that may still have their slots */
    VEC(struct near_miss) near_misses; /* for the policy to hear */
    site_vec racing;                   /* the same, of sites that have overlapped */
    int64_t *found_ns; /* for each running group: when its race first overlapped, or 0 */
};

/* To arm one debug register in the threads, and to disarm it. */
int64_t target_arming_cost_ns(const struct target *target);

/* One run of a probed site, which may use `permit`, whose delay is from time 0. Returns how long it
 * took. */
int64_t target_hit(struct target *target, struct site *site, struct permit *permit,
                   struct site_report *report, int64_t now_ns);
