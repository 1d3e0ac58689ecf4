/*
 * The node's recordings, one for each turn, under a cap.
 *
 * No file is ever rewritten, and making room takes only deleting, so neither a crash nor a full
 * disk can lose a race: each has a finished recording that is kept, until a later one takes over.
 */
#pragma once

#include "agent/known.h"
#include "agent/state.h"

enum stored_as {
    STORED_GROWING,
    STORED_FINISHED,
    STORED_UNDELETABLE,
    STORED_POSTPONED,  /* finished, but the system would not give its bytes; see archive_retry() */
    STORED_UNREADABLE, /* its format is at fault: perhaps a later release's, so it is left alone */
};

struct stored {
    int64_t stamp;
    uint64_t footprint;
    enum stored_as as;
};

struct archive {
    const struct state *state;
    VEC(struct stored) recordings; /* oldest first */
    known_vec races;
    uint64_t recording_bytes, coverage_bytes;
    int64_t last_stamp;
    int64_t inherited_stamp; /* of the last recording that an earlier agent left */
};

/* Reads what is there. Call archive_close() after a failure too. */
struct error *archive_open(const struct state *state, struct archive *archive);
void archive_close(struct archive *archive);

/* The caller frees it. */
char *archive_path(const struct archive *archive, int64_t stamp);
uint64_t archive_size(const struct archive *archive);
/* The stamp of the first recording after `stamp` that a report can read; 0 if there is none. */
int64_t archive_next(const struct archive *archive, int64_t stamp);

/* The stamp for a new recording, which somebody else writes. */
int64_t archive_begin(struct archive *archive);
/*
 * Takes note of what the recording holds by now, and gives it to the caller, who calls run_free().
 * False if there is no such file, or it cannot be read.
 */
bool archive_read(struct archive *archive, int64_t stamp, bool is_finished, struct run *run);
/* Reads the recordings that were postponed. */
void archive_retry(struct archive *archive);

/* Deletes the oldest coverage above its part of the cap. */
void archive_trim_coverage(struct archive *archive, uint64_t max_size);
/* Deletes what it must and may. Whether a turn has room now, under the cap and on the disk. */
bool archive_make_room(struct archive *archive, uint64_t max_size);
