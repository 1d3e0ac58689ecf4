/* The records of a perf.data: threads, mappings and samples, in the order of their times. */
#pragma once

#include <linux/perf_event.h>

#include "report/perf/perf_module.h"

#define SAMPLE_FIELDS                                                                     \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |       \
     PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_WEIGHT | \
     PERF_SAMPLE_DATA_SRC)

/* Each verdict is an event. */
static inline uint64_t perf_event_id(enum verdict verdict)
{
    return verdict + 1;
}

/* Puts the header before a body, which it pads. */
void perf_put_record(byte_vec *out, uint32_t type, uint16_t misc, byte_vec *body);

byte_vec perf_records_of(const struct profile *profile, const perf_module_vec *modules,
                         bool has_folder);
