/* Which processes were opted in. */
#pragma once

#include "agent/pods.h"
#include "proc/process_list.h"

/* A process must meet every part that is not NULL. */
struct rule {
    const char *executable, *cgroup, *unit, *pod_label;
};

typedef VEC(struct rule) rule_vec;

/* `container` is the process's in a labelled pod, or NULL. */
bool rules_match(const rule_vec *rules, const struct process_entry *process,
                 const struct pod_container *container);
