/*
 * Decides which stores to survey next. Functions that were seen running go first, with those that
 * they call. Then come their neighbours, since a rare setter is mostly written beside its busy
 * getter. A sweep of all the rest, the program's own code first, gets a share meanwhile. A function
 * is scanned only when its turn comes, so sampling starts at once in a binary of any size.
 *
 * With --coverage, what ran in earlier runs has a queue too, and each sweep goes on where it was.
 */
#pragma once

#include "program/function_scan.h"

enum queue {
    QUEUE_RUNNING,
    QUEUE_RUNNING_STANDARD,
    QUEUE_REMEMBERED,
    QUEUE_NEARBY,
    QUEUE_SWEEP, /* plus a standing */
    QUEUE_COUNT = QUEUE_SWEEP + CODE_CLASS_RUNTIME,
};

struct queued_function {
    struct module *module;
    uint32_t function;
    bool with_callees;
    bool moves_sweep; /* it was queued for the sweep, and not put back */
};

/* Start with `scanner` and `modules` set, and the rest zero. */
struct catalog {
    struct function_scanner scanner;
    const module_vec *modules;
    size_t modules_added;
    struct function_queue {
        VEC(struct queued_function) functions;
        size_t head;
        uint32_t next_store; /* of the head, whose first ones may have been put back meanwhile */
        uint64_t last_round;
    } queues[QUEUE_COUNT];
    uint64_t round;
};

/* Saves the coverage, for which the modules and their running stores must still be there. */
void catalog_free(struct catalog *catalog);

/* Queues the functions of modules that are new since the last call. */
void catalog_add_modules(struct catalog *catalog);
/* For a module that is about to be freed. Saves its coverage. */
void catalog_forget(struct catalog *catalog, const struct module *module);
/* Puts what --focus names first. Fails if a pattern matches nothing. */
struct error *catalog_apply_patterns(struct catalog *catalog);

/* Notes that code ran at an address in the target. Returns whether that is news. */
bool catalog_note_running(struct catalog *catalog, uint64_t address);

/* QUEUE_COUNT if all are empty. */
enum queue catalog_pick_queue(struct catalog *catalog);
bool catalog_is_empty(const struct catalog *catalog, enum queue queue);
/*
 * Appends up to `wanted` stores of one module that are not probed and have not run. It scans only
 * so much code in one call, and so may find none.
 */
void catalog_take(struct catalog *catalog, enum queue number, size_t wanted, store_vec *stores);
/* Has a store that was taken offered again: with those that probably run, or in its old queue. */
void catalog_put_back(struct catalog *catalog, struct store *store, bool soon);

/* Whether only the sweep has reason to look at a store. */
bool catalog_is_remote(const struct store *store);

/* The store at an address in the target, or (if `ending`) just before it; or NULL. */
struct store *catalog_store_at(struct catalog *catalog, uint64_t address, bool ending);
