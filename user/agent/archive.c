#include "agent/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/files.h"
#include "agent/log.h"
#include "base/clock.h"
#include "base/util.h"
#include "model/digest.h"
#include "recording/reader.h"

#define NAME_FORMAT "%019" PRId64 ".data"
#define UNPUBLISHED_PREFIX ".racewatch-"

#define COVERAGE_PART 4 /* one in so many bytes of the cap */
#define HEADROOM_PART 8 /* likewise, for the turns that run */
#define DISK_HEADROOM (256 << 10)
#define INODE_HEADROOM 16

char *archive_path(const struct archive *archive, int64_t stamp)
{
    return xasprintf("%s/" NAME_FORMAT, archive->state->recordings, stamp);
}

uint64_t archive_size(const struct archive *archive)
{
    return archive->recording_bytes + archive->coverage_bytes;
}

/* The index of the first recording that is not before `stamp`. */
static size_t seek(const struct archive *archive, int64_t stamp)
{
    size_t low = 0, high = archive->recordings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (archive->recordings.items[middle].stamp < stamp)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int64_t archive_next(const struct archive *archive, int64_t stamp)
{
    for (size_t i = seek(archive, stamp + 1); i < archive->recordings.count; i++) {
        enum stored_as as = archive->recordings.items[i].as;
        if (as != STORED_UNREADABLE && as != STORED_POSTPONED)
            return archive->recordings.items[i].stamp;
    }
    return 0;
}

static int64_t add(struct archive *archive, int64_t stamp)
{
    vec_push(&archive->recordings, (struct stored){.stamp = stamp});
    return archive->last_stamp = stamp;
}

int64_t archive_begin(struct archive *archive)
{
    return add(archive, MAX(clock_read(CLOCK_REALTIME), archive->last_stamp + 1));
}

static void discard(struct archive *archive, struct stored *stored)
{
    AUTO_FREE char *path = archive_path(archive, stored->stamp);
    if (unlink(path) && errno != ENOENT) {
        log_error(error_from_errno("cannot delete %s", path));
        stored->as = STORED_UNDELETABLE;
        return;
    }
    archive->recording_bytes -= stored->footprint;
    memmove(stored, stored + 1, (vec_last(&archive->recordings) - stored) * sizeof(*stored));
    archive->recordings.count--;
}

static bool sync_path(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fsync(fd) == 0;
}

static bool gives_its_bytes(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char bytes[BUFSIZ];
    ssize_t got = -1;
    while (fd >= 0 && (got = read(fd, bytes, sizeof(bytes))) > 0)
        continue;
    return got == 0;
}

/* The format is to blame only if reading fails again just after the system has given every byte. */
static bool read_finished(struct stored *stored, const char *path, struct run *run)
{
    enum stored_as on_failure = STORED_POSTPONED;
    struct error *error = recording_read(path, run);
    if (error && gives_its_bytes(path)) {
        error_free(error);
        error = recording_read(path, run);
        on_failure = STORED_UNREADABLE;
    }
    if (error && stored->as != on_failure)
        log_line("leaving a recording alone%s: %s",
                 on_failure == STORED_POSTPONED ? " for now" : "", error_text(error));
    stored->as = error ? on_failure : STORED_FINISHED;
    error_free(error);
    return stored->as == STORED_FINISHED;
}

/* Only a recording that outlasts a loss of power may let an older one go. */
static void note_finished(struct archive *archive, int64_t stamp, const char *path,
                          const struct run *run)
{
    if (!run->races.count)
        return;
    bool is_synced = sync_path(path) && sync_path(archive->state->recordings);
    if (!is_synced)
        log_error(error_from_errno("cannot sync %s", path));
    known_note(&archive->races, run, stamp, is_synced ? SHOWING_SYNCED : SHOWING_FINISHED);
    /* A counter that restarts below its old value and above zero looks like a burst. */
    if (stamp > archive->inherited_stamp)
        known_count_overlaps(&archive->races, run);
}

bool archive_read(struct archive *archive, int64_t stamp, bool is_finished, struct run *run)
{
    struct stored *stored = &archive->recordings.items[seek(archive, stamp)];
    AUTO_FREE char *path = archive_path(archive, stamp);
    struct stat status = {0};
    bool is_empty = stat(path, &status) ? errno == ENOENT : status.st_size == 0;
    archive->recording_bytes += file_footprint(&status) - stored->footprint;
    stored->footprint = file_footprint(&status);
    if (is_empty) {
        if (is_finished)
            discard(archive, stored);
        return false;
    }

    if (is_finished) {
        if (!read_finished(stored, path, run))
            return false;
        races_join_parts(&run->races);
        note_finished(archive, stamp, path, run);
        return true;
    }
    struct error *error = recording_read(path, run);
    if (error) {
        error_free(error);
        return false;
    }
    races_join_parts(&run->races);
    known_note(&archive->races, run, stamp, SHOWING_GROWING);
    return true;
}

void archive_retry(struct archive *archive)
{
    /* Backwards, since reading discards a recording that has gone. */
    for (size_t i = archive->recordings.count; i--;) {
        struct stored stored = archive->recordings.items[i];
        struct run run;
        if (stored.as == STORED_POSTPONED && archive_read(archive, stored.stamp, true, &run))
            run_free(&run);
    }
}

/* 0 unless it is one of ours. */
static int64_t stamp_named(const char *name)
{
    int64_t stamp = strtoll(name, NULL, 10);
    AUTO_FREE char *proper = xasprintf(NAME_FORMAT, stamp);
    return stamp > 0 && stamp < INT64_MAX / 2 && strcmp(name, proper) == 0 ? stamp : 0;
}

static void remove_file(const char *folder, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
    unlink(path);
}

struct error *archive_open(const struct state *state, struct archive *archive)
{
    *archive = (struct archive){.state = state};
    AUTO_LISTING listing files = {0};
    TRY(folder_list(state->recordings, &files));
    vec_for_each (file, &files) {
        int64_t stamp = stamp_named(file->name);
        archive->inherited_stamp = MAX(archive->inherited_stamp, stamp);
        struct run run;
        if (starts_with(file->name, UNPUBLISHED_PREFIX))
            remove_file(state->recordings, file->name);
        else if (stamp && archive_read(archive, add(archive, stamp), true, &run))
            run_free(&run);
    }
    return NULL;
}

void archive_close(struct archive *archive)
{
    vec_free(&archive->recordings);
    known_free(&archive->races);
}

static int newest_first(const void *a, const void *b)
{
    return COMPARE(((const struct listed_file *)b)->modified_unix_ns,
                   ((const struct listed_file *)a)->modified_unix_ns);
}

void archive_trim_coverage(struct archive *archive, uint64_t max_size)
{
    AUTO_LISTING listing files = {0};
    log_error(folder_list(archive->state->coverage, &files));
    vec_sort(&files, newest_first);
    archive->coverage_bytes = 0;
    vec_for_each (file, &files) {
        if (archive->coverage_bytes + file->footprint <= max_size / COVERAGE_PART)
            archive->coverage_bytes += file->footprint;
        else
            remove_file(archive->state->coverage, file->name);
    }
}

static bool has_room(const struct archive *archive, uint64_t max_size)
{
    struct statvfs disk;
    if (archive_size(archive) > max_size - max_size / HEADROOM_PART)
        return false;
    /* A file system that gives no totals has no limits to speak of. */
    return statvfs(archive->state->recordings, &disk) ||
           ((!disk.f_blocks || disk.f_bavail * disk.f_frsize >= DISK_HEADROOM) &&
            (!disk.f_files || disk.f_favail >= INODE_HEADROOM));
}

static int compare_stamps(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

bool archive_make_room(struct archive *archive, uint64_t max_size)
{
    if (has_room(archive, max_size))
        return true;

    size_t count = 0;
    AUTO_FREE int64_t *kept = xcalloc(2 * archive->races.count + 1, sizeof(*kept));
    vec_for_each (race, &archive->races) {
        kept[count++] = race->finished.stamp;
        kept[count++] = race->synced.stamp;
    }
    qsort(kept, count, sizeof(*kept), compare_stamps);

    for (size_t i = 0; i < archive->recordings.count;) {
        struct stored *stored = &archive->recordings.items[i];
        if (stored->as != STORED_FINISHED ||
            bsearch(&stored->stamp, kept, count, sizeof(*kept), compare_stamps)) {
            i++;
            continue;
        }
        discard(archive, stored);
        if (has_room(archive, max_size))
            return true;
    }
    return false;
}
