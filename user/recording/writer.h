/* Writes a recording as the run goes: whatever a call has accepted survives our crash. */
#pragma once

#include "base/error.h"
#include "model/run.h"

#define RECORDING_DEFAULT_PATH "racewatch.data"

struct recording_writer;

/* Whether a recording could be written to `path`. Changes nothing. */
struct error *recording_check_path(const char *path);

/* Keeps an earlier file as PATH.old. When it fails, both are as they were. */
struct error *recording_create(const char *path, const struct run_info *info,
                               struct recording_writer **created);
/* The same in an open file, which stays the caller's. `path` is for errors. */
struct error *recording_create_in(int fd, const char *path, const struct run_info *info,
                                  struct recording_writer **created);

/* A race replaces an earlier one with its id. */
struct error *recording_write_race(struct recording_writer *writer, const struct race *race);
/*
 * The statistics and counts that changed since the last call. A race that is new, or has a new
 * verdict, kind or sighting, is written whole; any other change to one needs
 * recording_write_race().
 */
struct error *recording_write_progress(struct recording_writer *writer, const race_vec *races,
                                       const struct stats *stats);
/* These two replace any earlier ones. */
struct error *recording_write_shared_variables(struct recording_writer *writer,
                                               const shared_variable_vec *variables);
struct error *recording_write_rechecks(struct recording_writer *writer,
                                       const recheck_vec *rechecks);
struct error *recording_write_site_log(struct recording_writer *writer, const struct site_log *log);

/* Marks the recording complete, unless a write has failed, and frees the writer. NULL is fine. */
struct error *recording_finish(struct recording_writer *writer);
