/* Memory that was held, or seen to be shared, whether or not it has a race. */
#pragma once

#include "model/race.h"

#define MOST_SHARED_VARIABLES 64
#define MOST_ACCESSORS 12

/* A line that touches the variable. Readers are seen only when they come during a hold. */
struct accessor {
    struct frame frame;
    enum access_kind kind;
};

struct shared_variable {
    const char *variable; /* at `address`; interned, or NULL */
    uint64_t address;
    bool has_more_addresses; /* the same stores wrote elsewhere too, as in other objects */
    uint32_t threads;        /* seen to touch it */
    uint64_t writes;         /* seen while a probe was in */
    uint64_t handovers;      /* of those, just after another thread's or goroutine's */
    double rate;             /* writes a second; 0 when too few were seen to tell */
    uint64_t holds, holds_overlapped;
    uint64_t race_id;     /* 0 when no overlap was a race */
    enum verdict verdict; /* of that race */
    VEC(struct accessor) users;
};

typedef VEC(struct shared_variable) shared_variable_vec;

/* Does nothing for a line that is known, or past MOST_ACCESSORS. */
void shared_variable_add_accessor(struct shared_variable *shared, const struct accessor *user);
/* A variable points to one race: the first with the strongest verdict. */
void shared_variable_add_race(struct shared_variable *shared, uint64_t id, enum verdict verdict);
/* Sums the counts, keeps the higher threads and rate, and frees `added`. */
void shared_variable_add(struct shared_variable *sum, struct shared_variable *added);
bool shared_variable_is_shared(const struct shared_variable *shared);
/* Those in which no other thread came. */
uint64_t shared_variable_quiet_holds(const struct shared_variable *shared);
/* For qsort(): the racy, the shared and the merely held, each with the most written first. */
int shared_variable_compare_heat(const void *first, const void *second);

/*
 * Takes the shared variables of another run. Two are the same if one line writes the same variable
 * in both. Only the `most` hottest stay.
 */
void shared_variables_merge(shared_variable_vec *variables, shared_variable_vec *others,
                            size_t most);
void shared_variables_free(shared_variable_vec *variables);
