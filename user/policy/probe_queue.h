/*
 * Decides which sites get a tripwire next. Functions that were seen running go first, and of them
 * the stores to globals. Then come those that they call, those that stacks name, and what is near
 * either. A sweep of all the rest, the program's own code first, gets a share meanwhile. A function
 * is scanned only when it comes to the front, so sampling starts at once in a binary of any size.
 *
 * With --coverage, what ran in earlier runs has a queue too, and each sweep goes on where it was.
 */
#pragma once

#include "policy/readers.h"

enum queue {
    QUEUE_GLOBALS, /* the same functions as the next, for their stores to globals alone */
    QUEUE_RUNNING,
    QUEUE_STACKED, /* and what those call */
    QUEUE_CALLED,
    QUEUE_RUNNING_STANDARD,
    QUEUE_REMEMBERED,
    QUEUE_READERS, /* has loads, and no functions */
    QUEUE_REACHED, /* from those that are called, by more calls */
    QUEUE_NEARBY,
    QUEUE_SWEEP, /* plus a code class */
    QUEUE_COUNT = QUEUE_SWEEP + CODE_CLASS_RUNTIME,
};

/* Of a tripwire that has gone without a hit. */
enum urgency {
    URGENCY_USUAL,
    URGENCY_PROMPT, /* its batch went before it had a chance, or only for its age */
    URGENCY_RARE,   /* it is beside code that runs, and at most runs seldom itself */
};

struct queued_function {
    struct code_module *module;
    uint32_t function;
    bool moves_sweep; /* it was queued for the sweep, and not put back */
};

/* Start with the first three set, and the rest zero. */
struct probe_queue {
    const struct executor *executor;
    bool is_steered;  /* most stores are passed over, so the sweep is no progress for later runs */
    bool is_confined; /* to the functions of probe_queue_aim_at() */

    struct function_queue {
        VEC(struct queued_function) functions;
        size_t head;
        uint32_t next_site; /* of the head, whose first ones may have been put back meanwhile */
        uint64_t last_round;
    } queues[QUEUE_COUNT];
    struct readers readers;
    uint64_t round;
};

void probe_queue_free(struct probe_queue *queue);

/* Sorts `modules`. */
void probe_queue_add(struct probe_queue *queue, struct code_module **modules, size_t count);
/* For a module that is `gone`, none of whose functions is queued from then on. */
void probe_queue_forget(struct probe_queue *queue, const struct code_module *module);

/* Puts a function with those that probably run. */
void probe_queue_promote(struct probe_queue *queue, struct function_ref function);
void probe_queue_aim_at(struct probe_queue *queue, struct site *site);
/* These two return whether that is news. */
bool probe_queue_note_stacked(struct probe_queue *queue, struct function_ref function);
bool probe_queue_note_running(struct probe_queue *queue, struct function_ref function);

/* QUEUE_COUNT if all are empty. */
enum queue probe_queue_pick(struct probe_queue *queue);
bool probe_queue_is_empty(const struct probe_queue *queue, enum queue number);
/*
 * Appends up to `wanted` queued sites of one module, which become tripwires. It scans only so much
 * code in one call, and so may find none. Returns what the scanning cost.
 */
int64_t probe_queue_take(struct probe_queue *queue, enum queue number, size_t wanted,
                         site_vec *sites);
/* Has a site offered again, at the end of the queue that suits it. */
void probe_queue_put_back(struct probe_queue *queue, struct site *site, enum urgency urgency);

/* Whether only the sweep has reason to look at a site. */
bool site_is_remote(const struct site *site);
