/*
 * Which Go test has begun last, for a race between goroutines that have none on their stacks. A
 * probe stays on the one call through which every test is run.
 */
#pragma once

#include "policy/policy.h"
#include "program/function_scan.h"

/* Starts zeroed. */
struct running_test {
    const char *name; /* interned; NULL if it is not known */
    bool has_looked;
    struct store call;
    struct site site;
};

/* Keeps the probe in. Call it whenever probes may be placed. */
void running_test_follow(struct running_test *test, struct function_scanner *scanner,
                         struct policy *policy);
void running_test_note_call(struct running_test *test, const module_vec *modules, uint64_t callee);
