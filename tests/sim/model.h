/* A program, a machine and a run, as a small text. docs/development.md has the form. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "model/evidence.h"
#include "model/prices.h"

/* The functions of one class. */
struct model_code {
    double functions;
    double sites, bytes, calls; /* in each, on average */
    double refused;             /* the share of sites that cannot be probed */
};

/* Some of those functions, which run. */
struct model_running {
    int code_class;
    double functions;
    double sites;             /* in each, that run */
    double rate, rate_spread; /* runs a second of each site, give or take such a factor */
    double burst;             /* runs that come together */
    double seen;              /* the chance that a timer sample has the function on its stack */
    double shared, private;   /* the share of sites whose hits all look so */
    double partner;           /* accesses a second to the same object, by other threads */
    int64_t lifetime_ns;      /* of that object after the store; 0 is for ever */
    bool is_locked;           /* the partners wait for the holder */
    bool is_race;             /* the group is one planted race */
};

enum model_uprobes {
    UPROBES_MULTI,
    UPROBES_TRACEFS,
    UPROBES_NONE,
};

struct model {
    double cores, threads, switches; /* that the program uses, has, and makes in a second */
    double running_calls;            /* the share of a running function's callees that run too */
    struct model_code code[CODE_CLASS_RUNTIME];
    VEC(struct model_running) running;

    struct prices prices;
    /* racewatch's own CPU time for each: */
    int64_t loading_ns, step_ns, scanned_byte_ns, link_ns, probe_ns, hold_ns, timer_ns, stack_ns;
    int64_t arming_ns;   /* until the first thread is armed */
    int64_t reaction_ns; /* from passing a hit limit to being out */
    double deferred;     /* the chance that attaching fails for no site's fault */

    double budget;
    int64_t max_pause_ns, time_ns;
    int uprobes;
    bool is_launched;
    double seed, runs;

    /* What real runs with these settings came to; 0 if that is not known. */
    double measured_holds; /* in a second */
    int64_t measured_first_race_ns;
};

/* A later line overrides an earlier one's values; a `running` line adds a group. */
struct error *model_read_line(struct model *model, const char *line);
/* Also reads what the file includes, from its own folder. */
struct error *model_read_file(struct model *model, const char *path);
/* Fails if what has been read cannot be played. */
struct error *model_check(const struct model *model);
void model_free(struct model *model);
