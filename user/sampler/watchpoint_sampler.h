/* Carries out the policy's orders for one debug register, and reports what becomes of them. */
#pragma once

#include "analysis/sharing.h"
#include "policy/policy.h"
#include "probe/programs.h"
#include "probe/watchpoints.h"
#include "program/function_scan.h"

/* Start with all up to `variable` set, and the rest zero. */
struct watchpoint_sampler {
    unsigned number; /* as the policy knows it */
    struct rw_slot *slot;
    struct rw_hit_limit *hit_limit;
    struct watchpoints *watchpoints;
    struct function_scanner *scanner;
    struct sharing *sharing;
    uint64_t variable, variable_size; /* set these before ORDER_WATCH_VARIABLE */

    bool is_armed;
    struct site *site; /* NULL when the variable is watched */
    int64_t began_ns, until_ns;
    uint64_t next_offset; /* in the variable */
};

void watchpoint_sampler_execute(struct watchpoint_sampler *sampler, const struct order *order);
/* Ends an order that is done. */
void watchpoint_sampler_report(struct watchpoint_sampler *sampler, struct policy *policy);
/* Ends any. */
void watchpoint_sampler_withdraw(struct watchpoint_sampler *sampler, struct policy *policy);
