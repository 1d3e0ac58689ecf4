/* The races that the node's recordings show. Nothing here is interned. */
#pragma once

#include "model/run.h"

/* A recording is named by its stamp: when it began, in nanoseconds since 1970. 0 is none. */
struct showing {
    int64_t stamp;
    enum verdict verdict;
};

/* Unrelated programs share an id if their writers have the same names, such as main.main.func1. */
struct race_key {
    uint64_t id;
    uint32_t program; /* a hash of the executable's base name; it is in the names of marks */
};

struct known_race {
    struct race_key key; /* with the id that it had when it was first met */
    key_vec keys;
    bool has_namesake;   /* another bug had that id, and may have its writers too */
    struct showing best; /* the latest recording with the best verdict */
    /* The same among those that are finished, and that are synced too. Neither may be deleted. */
    struct showing finished, synced;
    bool announced;    /* with the verdict of `best` */
    uint64_t overlaps; /* in turns that this agent has ended */
    int64_t last_seen_unix_ns;
    char *executable, *function, *pod_namespace, *container; /* in `best`; "" when unknown */
};

typedef VEC(struct known_race) known_vec;

enum showing_stage {
    SHOWING_GROWING,
    SHOWING_FINISHED,
    SHOWING_SYNCED,
};

struct race_key race_key_of(uint64_t id, const char *executable);

/* The run's races must be whole, not in parts. Call any number of times while the recording grows,
 * and when it is finished. */
void known_note(known_vec *known, const struct run *run, int64_t stamp, enum showing_stage stage);
/* Once for a run, after known_note(). */
void known_count_overlaps(known_vec *known, const struct run *run);
struct known_race *known_find(const known_vec *known, struct race_key key);
/* Whether a race of one of the node's recordings is this one. */
bool known_is(const struct known_race *known, const struct race *race, const char *executable);
void known_free(known_vec *known);
