/*
 * Spends the budget on debug registers that no uprobe needs. One puts a breakpoint on a site to
 * learn where it writes, and then watches that address. Or it keeps watch on the user's variable,
 * and brings forward each site that writes it.
 */
#pragma once

#include "policy/meter.h"
#include "policy/queues.h"

struct watch {
    enum {
        WATCH_IDLE,
        WATCH_LEARNING,
        WATCH_ON_ADDRESS,
        WATCH_ON_VARIABLE,
    } state;
    struct site *site;
    unsigned sites_tried;
};

/* Start with the first five set, and the rest zero. */
struct watches {
    const struct executor *executor;
    struct queues *queues;
    struct meter *meter;
    unsigned count;
    bool no_uprobes;

    bool has_variable; /* which the first one guards */
    struct watch watches[MOST_WATCHES];
};

/* Gives each idle one its next order. Returns how long they can be left alone. */
int64_t watches_advance(struct watches *watches);
void watches_note_report(struct watches *watches, unsigned number,
                         const struct watch_report *report);
