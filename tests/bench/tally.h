/*
 * Counts operations and their latencies. For each line on standard input, tally_serve() prints
 * "OPERATIONS P99_NS" for the time since the last one.
 */
#pragma once

#include <inttypes.h>

#include "targets/c/target.h"

#define TALLY_THREADS 8
#define STEP_BITS 5 /* 32 buckets to each doubling */
#define BUCKETS (64 << STEP_BITS)

/* Each thread writes only its own. */
struct tally {
    _Atomic uint64_t buckets[BUCKETS];
};

static struct tally tallies[TALLY_THREADS];

/* Returns the time, from which the next operation counts. */
static inline int64_t tally_operation(struct tally *tally, int64_t began_ns)
{
    int64_t now_ns = clock_now();
    uint64_t ns = MAX(now_ns - began_ns, 1 << STEP_BITS);
    int shift = 63 - __builtin_clzll(ns) - STEP_BITS;
    _Atomic uint64_t *bucket = &tally->buckets[(shift << STEP_BITS) + (ns >> shift)];
    atomic_store_explicit(bucket, atomic_load_explicit(bucket, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    return now_ns;
}

static inline uint64_t bucket_ns(int bucket)
{
    uint64_t steps = 1 << STEP_BITS;
    return (steps + bucket % steps) << MAX((bucket >> STEP_BITS) - 1, 0);
}

/* Answers one line. False at the end of the input. */
static inline bool tally_answer(void)
{
    static uint64_t reported[BUCKETS], fresh[BUCKETS];
    char line[16];
    if (!fgets(line, sizeof(line), stdin))
        return false;
    uint64_t operations = 0;
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        uint64_t total = 0;
        for (int thread = 0; thread < TALLY_THREADS; thread++)
            total += tallies[thread].buckets[bucket];
        operations += fresh[bucket] = total - reported[bucket];
        reported[bucket] = total;
    }
    int bucket = BUCKETS - 1;
    for (uint64_t slower = 0; bucket && (slower += fresh[bucket]) <= operations / 100;)
        bucket--;
    printf("%" PRIu64 " %" PRIu64 "\n", operations, bucket_ns(bucket));
    return true;
}

static inline void tally_serve(void)
{
    announce_ready();
    while (tally_answer())
        continue;
}
