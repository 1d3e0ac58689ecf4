/* Memory that was held, or seen to be shared, whether or not it has a race. */
#pragma once

#include "model/race.h"

#define RUN_MAX_SPOTS 64
#define SPOT_MAX_USERS 12

/* A line that touches the spot. Readers are seen only when they come during a hold. */
struct spot_user {
    struct frame frame;
    enum access_kind kind;
};

struct spot {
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
    VEC(struct spot_user) users;
};

typedef VEC(struct spot) spot_vec;

/* Does nothing for a line that is known, or past SPOT_MAX_USERS. */
void spot_add_user(struct spot *spot, const struct spot_user *user);
/* A spot points to one race: the first with the strongest verdict. */
void spot_add_race(struct spot *spot, uint64_t id, enum verdict verdict);
/* Sums the counts, keeps the higher threads and rate, and frees `added`. */
void spot_add(struct spot *sum, struct spot *added);
bool spot_is_shared(const struct spot *spot);
/* Those in which no other thread came. */
uint64_t spot_quiet_holds(const struct spot *spot);
/* For qsort(): the racy, the shared and the merely held, each with the most written first. */
int spot_compare_heat(const void *first, const void *second);

/*
 * Takes the spots of another run. Two are the same if one line writes the same variable in both.
 * Only the `most` hottest stay.
 */
void spots_merge(spot_vec *spots, spot_vec *others, size_t most);
void spots_free(spot_vec *spots);
