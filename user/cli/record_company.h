/* What a run of `record` shares with others that go on at the same time. */
#pragma once

#include <sys/types.h>

#include "tree/shared_set.h"

/* What the run on one process of a tree shares with the racewatch that has started it. */
struct tree_seat {
    int recording; /* to write to */
    int doorbell;  /* an eventfd, for the two flags below */
    pid_t holder;  /* may be tracing the target */
    bool is_held;  /* until `has_begun` */
    bool is_root;
    struct shared_set *shown; /* the races that some run has printed */
    _Atomic double portion;   /* of the budget */

    /* The rest is the run's to set. */
    atomic_bool has_begun, has_new_race;
    _Atomic int64_t target_cpu_ns, cost_ns;
    bool is_unfit; /* what the user aims at is not in this program */
    char failure[512];
};

struct record_company {
    int print_lock;         /* a file that they lock while they print; -1 if it is alone */
    struct tree_seat *seat; /* NULL outside a tree */
};
