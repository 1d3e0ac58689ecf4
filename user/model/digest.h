/* What a report is made from: any number of recordings, merged. Every string is interned. */
#pragma once

#include "model/run.h"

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
    VEC(struct occurrence) occurrences;
};

struct digest {
    VEC(struct origin) origins;
    VEC(struct finding) findings; /* in the order in which to show them */
    struct stats stats;           /* of all the origins */
};
