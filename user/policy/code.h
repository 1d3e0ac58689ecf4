/* What the policy knows of the target's code. The executor owns it, and sets each first part. */
#pragma once

#include "base/vec.h"
#include "model/evidence.h"

#define CODE_PAGE_BYTES 4096

struct site;
struct module; /* the executor's own record */

typedef VEC(uint32_t) function_number_vec;

struct code_function {
    struct site *sites; /* these four are set by its scan */
    uint32_t *callees;
    uint32_t site_count, callee_count;
    uint32_t size;
    uint8_t code_class;
    bool scanned;

    uint16_t sites_held;
    bool is_called_locked; /* by some caller, of the functions scanned so far */
    bool seen_running;
    bool is_stacked;     /* a stack has named it */
    bool is_reached;     /* by a chain of calls from what probably runs */
    bool awaits_readers; /* it is queued in readers.h */
    bool has_rate;       /* one of its stores has been hit */
    bool is_nearby;      /* one that was seen running */
    bool is_aimed_at;
    bool promoted; /* to the queue of what probably runs */
};

/* How far the sweep of a module's functions of one class has come. */
struct sweep {
    uint32_t next;
    uint32_t moved_at; /* in an earlier run, in seconds since 1970; 0 if never */
    bool has_moved;    /* in this one */
};

struct code_module {
    struct module *module;
    uint64_t serial;                 /* in the order of loading */
    struct code_function *functions; /* in order of address; none if it may not be probed */
    size_t function_count;
    bool *patched_pages; /* all false at first */
    size_t page_count;
    /* From earlier runs of this build. */
    struct sweep sweeps[CODE_CLASS_RUNTIME];
    function_number_vec remembered; /* as running: the promising, then the longest unsurveyed */

    VEC(struct site *) loads; /* the sites that are in no function's list */
    unsigned probed_sites;    /* it must not be freed until this is 0 */
    bool gone;
};

struct function_ref {
    struct code_module *module;
    uint32_t number;
};

typedef VEC(struct function_ref) function_ref_vec;

static inline struct code_function *function_of(struct function_ref function)
{
    return &function.module->functions[function.number];
}
