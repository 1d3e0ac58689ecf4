#include "agent/rules.h"

#include <fnmatch.h>

#include "base/util.h"

/*
 * Below the slices, the first name is the unit. What follows is the unit's own business: a user or
 * a container may call a cgroup there anything.
 */
static bool is_in_unit(const char *cgroup, const char *pattern)
{
    AUTO_FREE char *path = xstrdup(cgroup);
    char *rest;
    for (char *name = strtok_r(path, "/", &rest); name; name = strtok_r(NULL, "/", &rest)) {
        if (fnmatch(pattern, name, FNM_NOESCAPE) == 0)
            return true;
        if (!ends_with(name, ".slice"))
            break;
    }
    return false;
}

static bool rule_matches(const struct rule *rule, const struct process_entry *process,
                         const struct pod_container *container)
{
    return (!rule->pod_label || container) &&
           (!rule->executable ||
            fnmatch(rule->executable, process->executable, FNM_PATHNAME) == 0) &&
           (!rule->cgroup || process_entry_in_cgroup(process, rule->cgroup)) &&
           (!rule->unit || is_in_unit(process->cgroup, rule->unit));
}

static bool is_racewatch(const struct process_entry *process)
{
    return ends_with(process->executable, "/racewatch") ||
           ends_with(process->executable, "/racewatch-agent");
}

bool rules_match(const rule_vec *rules, const struct process_entry *process,
                 const struct pod_container *container)
{
    vec_for_each (rule, rules) {
        if (rule_matches(rule, process, container))
            return !is_racewatch(process);
    }
    return false;
}
