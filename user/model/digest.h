/* What a report is made from: any number of recordings, merged. Every string is interned. */
#pragma once

#include "model/run.h"

#define DIGEST_MAX_SHARED_VARIABLES 512

/* One sampled process. Recordings of the same one are added up. */
struct origin {
    struct run_info info; /* with the earliest start */
    struct stats stats;
    uint32_t recordings;
    bool complete;
};

/* When one process showed a race. */
struct occurrence {
    uint32_t origin; /* its place in the digest */
    enum verdict verdict;
    uint64_t count;
    int64_t first_seen_unix_ns, last_seen_unix_ns;
};

struct finding {
    struct race race; /* the best evidence of any recording, with the counts of all */
    uint32_t origin;  /* whose addresses and threads those are */
    VEC(struct occurrence) occurrences; /* in the order of their origins */
};

struct digest {
    VEC(struct origin) origins;
    VEC(struct finding) findings;  /* in the order in which to show them */
    struct stats stats;            /* of all the origins */
    shared_variable_vec variables; /* the hottest first */
    recheck_vec rechecks;
    struct {
        size_t known, filtered; /* races: in the baseline; not asked for */
        size_t recordings;      /* that could not be read */
    } left_out;
    void *findings_by_key, *origins_by_process; /* private */
};

/* Start with a zeroed digest. Takes all that the run owns, and merges the races that are one bug.
 */
void digest_add(struct digest *digest, struct run *run);
/*
 * Call after the last digest_add(), before reading the findings; more may be added later. Puts the
 * most urgent first, and makes each race's times count from the start of the finding's origin.
 */
void digest_finish(struct digest *digest);
void digest_free(struct digest *digest);

/* The one with this id, or else one that has had it. NULL if there is none. */
struct finding *digest_find(struct digest *digest, uint64_t id);
/* Another that is the same bug as a race of that executable, or NULL. */
struct finding *digest_find_same(struct digest *digest, const struct race *race,
                                 const char *executable);
/* Call for a finding that is new, or has new keys. */
void digest_index(struct digest *digest, const struct finding *finding);
/* Call after removing or reordering findings. */
void digest_findings_moved(struct digest *digest);

/* Makes one race of each bug's parts. */
void races_join_parts(race_vec *races);
/* The same for a copy that has only ids, keys and verdicts. */
race_vec races_outline(const race_vec *parts);

/* Whether every recording was read to its proper end. */
bool digest_is_complete(const struct digest *digest);
size_t digest_count_races(const struct digest *digest, enum verdict verdict);
/* What all the origins have in common, with the earliest start; the rest is unknown. */
struct run_info digest_common_info(const struct digest *digest);
/* The hosts on which a finding was seen, or with NULL, those of all the origins. */
size_t digest_count_hosts(const struct digest *digest, const struct finding *finding);

/* For qsort(): by race_compare_urgency(), and then the earliest first. */
int finding_compare_urgency(const void *first, const void *second);
/* Over all its occurrences. */
int64_t finding_first_seen_unix_ns(const struct finding *finding);
int64_t finding_last_seen_unix_ns(const struct finding *finding);
void finding_free(struct finding *finding);
