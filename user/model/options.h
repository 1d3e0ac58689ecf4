/* How to sample. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/race.h"

typedef VEC(const char *) pattern_vec;

struct coverage_folder;
struct suppressions;

struct watch_option {
    const char *symbol; /* NULL when an address was given */
    uint64_t address;
    uint64_t size; /* 0: the symbol's size, or the widest aligned word at the address */
};

struct sampler_options {
    double budget; /* a share of the target's CPU time: 0.02 is 2% */
    int64_t max_pause_ns;
    int64_t launch_pauses_ns; /* 0 for the default */
    pattern_vec focus, exclude;
    bool is_one_of_many;         /* programs, so that a pattern may be meant for another */
    const race_vec *known_races; /* to recheck, or NULL */
    bool has_watch;
    struct watch_option watch;
    bool no_uprobes;
    bool force_uprobes; /* also where the target may patch its own code */
    bool ends_at_exec;
    pattern_vec debug_folders;
    struct coverage_folder *coverage;  /* NULL to remember nothing */
    struct suppressions *suppressions; /* NULL for none */
};

/* Whether the budget is for only some of the code. */
static inline bool options_have_aim(const struct sampler_options *options)
{
    return options->focus.count || options->has_watch || options->known_races;
}
