/*
 * One file for the recordings of several processes that write at once. Each writes to a file in
 * memory, and these are saved one after another, as `cat` would join them.
 */
#pragma once

#include "base/vec.h"
#include "recording/reader.h"

/* Start with `path` set, and the rest zero. */
struct bundle {
    const char *path;
    VEC(int) parts; /* the first holds those that have ended */
    bool is_saved;
};

/* For recording_create_in(). It stays the bundle's. */
struct error *bundle_open_part(struct bundle *bundle, int *part);
/* For one that nobody writes any more. */
struct error *bundle_end_part(struct bundle *bundle, int part);

/*
 * Replaces the file in one step, without the part `left_out`, which may be -1. The first time, an
 * earlier file is kept as PATH.old.
 */
struct error *bundle_save(struct bundle *bundle, int left_out);
/* Visits the parts that have ended. */
void bundle_read(const struct bundle *bundle, const struct recording_visitor *visitor);
void bundle_free(struct bundle *bundle);
