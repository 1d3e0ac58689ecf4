/* Keeps both queues, and the counters, in step with what befalls each site. */
#pragma once

#include "model/stats.h"
#include "policy/hold_queue.h"
#include "policy/probe_queue.h"

struct queues {
    struct probe_queue probes; /* sites that have not been seen to run */
    struct hold_queue holds;   /* those that have */
    struct stats *stats;
};

/* Its probe, or a breakpoint in its place, is in. */
void queues_note_probed(struct queues *queues, struct site *site);
/* `watched_ns` is the time in which the report was gathered. */
void queues_note_report(struct queues *queues, struct site *site, const struct site_report *report,
                        int64_t watched_ns);
void queues_note_near_miss(struct queues *queues, const struct near_miss *near_miss);
void queues_note_overlap(struct queues *queues, struct site *site, enum overlap_result result);
/* It writes the variable that the user asked about. */
void queues_note_writer(struct queues *queues, struct site *site);
/* Its probe has gone, or never went in. */
void queues_release(struct queues *queues, struct site *site, enum urgency urgency);
void queues_retire(struct queues *queues, struct site *site, enum outcome why);
