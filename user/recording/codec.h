/* The model as fields, and back. Every key of the format is in a codec*.c. */
#pragma once

#include "model/run.h"
#include "recording/fields.h"

/* The two sides of a race, in the order of `accesses`. */
static const char *const side_keys[] = {"partner", "held"};

void encode_run_info(byte_vec *out, const struct run_info *info);
void decode_run_info(struct fields fields, struct run_info *info);

void encode_frame(byte_vec *out, const char *key, const struct frame *frame);
struct frame decode_frame(struct fields fields);

void encode_shared_variables(byte_vec *out, const shared_variable_vec *variables);
/* Replaces them. */
void decode_shared_variables(struct fields fields, shared_variable_vec *variables);

void encode_rechecks(byte_vec *out, const recheck_vec *rechecks);
/* Replaces them. */
void decode_rechecks(struct fields fields, recheck_vec *rechecks);

void encode_site_log(byte_vec *out, const struct site_log *log);
struct site_log decode_site_log(struct fields fields);

/* NULL, for a race that has none, puts nothing. */
void encode_pending(byte_vec *out, const struct pending *pending);
struct pending *decode_pending(struct fields fields);

/* Races are numbered in the order of their first record, so that reading needs no search. */
void encode_race(byte_vec *out, size_t index, const struct race *race);
/* Adds or replaces a race. False, with nothing changed, if the fields describe none. */
bool decode_race(struct fields fields, race_vec *races);

/* What changes when a known race is seen again. */
struct tally {
    uint64_t count;
    int64_t last_seen_ns;
    uint64_t sightings[RACE_MAX_SIGHTINGS];
};

struct tally race_tally(const struct race *race);

/* A progress record holds only what differs from `before`. */
void encode_stats(byte_vec *out, const struct stats *before, const struct stats *now);
void encode_tally(byte_vec *out, size_t index, const struct tally *before, const struct tally *now);
void decode_progress(struct fields fields, struct run *run);
