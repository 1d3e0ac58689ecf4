/* How far sampling got with each function and site of one module. Addresses are link-time ones. */
#pragma once

#include "model/race.h"

/* The numbers are part of the format. A function that has no entry was not scanned. */
enum logged_kind {
    LOGGED_FUNCTION = 1,
    LOGGED_UNSAFE_FUNCTION = 2,
    LOGGED_RUNTIME_FUNCTION = 3,
    LOGGED_UNPROBED_STORE = 4,
    LOGGED_PROBED_STORE = 5, /* which was not seen to run, like the rest */
    LOGGED_UNPROBED_LOAD = 6,
    LOGGED_PROBED_LOAD = 7,
};

struct logged_entry {
    uint64_t address;
    enum logged_kind kind;
};

/* One that has run. */
struct logged_site {
    struct frame frame; /* `module_address`, and in Go its function and line */
    bool is_load, is_shared, has_raced;
    bool is_private; /* it touched only its goroutine's stack, or nothing that was wanted */
    bool is_retired;
    uint64_t runs, holds;
};

struct site_log {
    const char *module, *identity;    /* interned */
    VEC(struct logged_entry) entries; /* in order of address */
    VEC(struct logged_site) sites;
};

typedef VEC(struct site_log) site_log_vec;

static inline void site_log_free(struct site_log *log)
{
    vec_free(&log->entries);
    vec_free(&log->sites);
}
