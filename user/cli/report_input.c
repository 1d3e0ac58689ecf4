#include "cli/report_input.h"

#include <errno.h>
#include <fts.h>
#include <search.h>
#include <sys/stat.h>

#include "analysis/race_keys.h"
#include "base/escape.h"
#include "base/util.h"
#include "recording/reader.h"

struct reading {
    const struct report_input *input;
    struct digest *digest;
    void *paths_read;
    bool any_refused;
    size_t blank; /* recordings that end before they say whose they are */

    /* Of the current file. */
    bool is_named;       /* by the user, and not just found in a folder */
    size_t runs, cut;    /* it may hold several recordings */
    struct error *error; /* the first */
};

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_regular_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool is_inside(const char *path, const char *folder)
{
    AUTO_FREE char *real_path = realpath(path, NULL);
    AUTO_FREE char *real_folder = realpath(folder, NULL);
    return real_path && real_folder && starts_with(real_path, real_folder) &&
           (real_path[strlen(real_folder)] == '/' || ends_with(real_folder, "/"));
}

static bool is_recording(const char *path)
{
    struct run run;
    struct error *error = recording_read(path, &run);
    error_free(error);
    run_free(&run);
    return !error;
}

struct error *report_input_check(const struct report_input *input)
{
    const char *output = input->output_path;
    if (!output || !is_regular_file(output))
        return NULL;
    vec_for_each (path, input->paths) {
        if (same_file(output, *path) || (is_inside(output, *path) && is_recording(output)))
            return error_new("%s is the recording itself; choose another path with -o", output);
    }
    return NULL;
}

static void on_run(void *context, struct run *run)
{
    struct reading *reading = context;
    reading->runs++;
    reading->cut += !run->complete;
    if (!run->complete && !run->info.pid && !run->races.count) {
        reading->blank++;
        run_free(run);
        return;
    }
    vec_for_each (race, &run->races) {
        if (identity_is_only_id(&race->keys))
            race_keys_add_late(race, (struct key_clues[2]){0});
    }
    if (reading->input->library)
        resymbolize_run(reading->input->library, run);
    if (reading->input->suppressions)
        suppressions_apply(reading->input->suppressions, run);
    digest_add(reading->digest, run);
}

static void on_fault(void *context, enum recording_fault fault, struct error *error)
{
    struct reading *reading = context;
    bool may_be_recording =
        fault != RECORDING_EMPTY && (fault != RECORDING_FOREIGN || reading->is_named);
    reading->digest->left_out.recordings += may_be_recording;
    reading->any_refused |= fault == RECORDING_REFUSED;
    if (reading->error && fault != RECORDING_REFUSED) {
        error_free(error);
        return;
    }
    error_free(reading->error);
    reading->error = error;
}

static void on_site_log(void *context, const struct site_log *log)
{
    const struct reading *reading = context;
    explainer_add(reading->input->explainer, log);
}

static void warn_of_error(struct reading *reading)
{
    if (reading->error)
        escape_print_line(stderr, "racewatch: warning: left out%s: %s",
                          reading->runs ? " in part" : "", error_text(reading->error));
    error_free(reading->error);
    reading->error = NULL;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* A file that is given by its name and by its folder too counts once. */
static bool is_first_visit(struct reading *reading, const char *path)
{
    char *real = realpath(path, NULL);
    bool is_first = !real || *(char **)tsearch(real, &reading->paths_read, compare_paths) == real;
    if (!is_first)
        free(real);
    return is_first;
}

/* Leaves the file's error in `reading`. */
static void read_file(struct reading *reading, const char *path, bool is_named)
{
    struct recording_visitor visitor = {on_run, on_fault, reading,
                                        reading->input->explainer ? on_site_log : NULL};
    reading->is_named = is_named;
    reading->runs = reading->cut = 0;
    if (is_first_visit(reading, path))
        recording_read_each(path, &visitor);
    if (reading->cut)
        escape_print_line(stderr,
                          "racewatch: warning: %s is incomplete (cut off, damaged or still being "
                          "written); reporting what is intact",
                          path);
}

static void note_unreadable(struct reading *reading, const char *path, int cause)
{
    reading->runs = 0;
    on_fault(reading, RECORDING_REFUSED, error_new("cannot read %s: %s", path, strerror(cause)));
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

/* Hidden names are passed over: a recording has one until its first record is safe. */
static void read_folder(struct reading *reading, const char *path)
{
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
                         compare_entries);
    if (!walk) {
        note_unreadable(reading, path, errno);
        return;
    }
    for (FTSENT *entry; (entry = fts_read(walk));) {
        const char *found = entry->fts_path;
        if (entry->fts_level && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_errno && entry->fts_errno != ENOENT) /* which rotation causes */
            note_unreadable(reading, found, entry->fts_errno);
        else if (is_regular_file(found) && !same_file(found, reading->input->output_path))
            read_file(reading, found, false);
        warn_of_error(reading);
    }
    fts_close(walk);
}

struct error *report_input_read(const struct report_input *input, struct digest *digest,
                                bool *any_refused)
{
    struct reading reading = {.input = input, .digest = digest};
    const pattern_vec *paths = input->paths;
    vec_for_each (path, paths) {
        if (is_folder(*path))
            read_folder(&reading, *path);
        else
            read_file(&reading, *path, true);
        /* The error of the only file is that of the command. */
        if (paths->count > 1 || reading.runs)
            warn_of_error(&reading);
    }
    tdestroy(reading.paths_read, free);
    /* Alone, such a one still opens. Among others, it would pass for one more process and host. */
    if (reading.blank && !digest->origins.count)
        digest_add(digest, &(struct run){0});
    else
        digest->left_out.recordings += reading.blank;
    digest_finish(digest);
    if (input->suppressions)
        suppressions_apply_ids(input->suppressions, digest);
    *any_refused |= reading.any_refused;

    if (reading.error || digest->origins.count)
        return reading.error;
    return error_new("no recording could be read from %s%s; give files that `racewatch record` "
                     "wrote, or their folder",
                     paths->items[0], paths->count > 1 ? " or the rest" : "");
}
