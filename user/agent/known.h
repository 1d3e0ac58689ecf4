/* The races that the node's recordings show. Nothing here is interned. */
#pragma once

#include "model/run.h"

/* A recording is named by its stamp: when it began, in nanoseconds since 1970. 0 is none. */
struct showing {
    int64_t stamp;
    enum verdict verdict;
};

struct known_race {
    uint64_t id;
    struct showing best; /* the latest recording with the best verdict */
    struct showing kept; /* the same among those that are finished: it must not be deleted */
    bool announced;      /* with the verdict of `best` */
    uint64_t overlaps;   /* in finished recordings */
    int64_t last_seen_unix_ns;
    char *executable, *function, *pod_namespace, *container; /* in `best`; "" when unknown */
};

typedef VEC(struct known_race) known_vec;

/* Call any number of times while the recording grows, and once when it `is_finished`. */
void known_note(known_vec *known, const struct run *run, int64_t stamp, bool is_finished);
struct known_race *known_find(const known_vec *known, uint64_t id);
void known_free(known_vec *known);
