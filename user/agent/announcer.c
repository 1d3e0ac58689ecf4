#include "agent/announcer.h"

#include <inttypes.h>
#include <unistd.h>

#include "agent/line_writer.h"
#include "agent/log.h"
#include "base/clock.h"
#include "model/digest.h"
#include "recording/reader.h"
#include "report/json.h"

#define WRITE_PATIENCE (20 * MILLISECOND)
#define RETRY_AFTER (10 * SECOND)
#define LINES_IN_A_STEP 16

struct announcement {
    struct race_key key;
    enum verdict verdict;
};

struct announcer {
    struct archive *archive;
    struct line_writer *writer;
    size_t next; /* goes round the races, so that one that fails holds up no other */
    bool is_writing;
    struct announcement writing;
    uint64_t failures;
    int64_t not_before_ns;
    VEC(struct announcement) unmarked; /* written, while the disk would not take the mark */
};

static char *mark_name(struct announcement announcement)
{
    return xasprintf("%016" PRIx64 "-%08" PRIx32 "-%s", announcement.key.id,
                     announcement.key.program, verdict_name(announcement.verdict));
}

static bool has_mark(const struct announcer *announcer, struct announcement announcement)
{
    AUTO_FREE char *name = mark_name(announcement);
    AUTO_FREE char *path = xasprintf("%s/%s", announcer->archive->state->announced, name);
    return access(path, F_OK) == 0;
}

/* A later recording may show fewer of its writers, or others beside them, and so another id. */
static bool is_marked(const struct announcer *announcer, const struct known_race *race)
{
    if (race->has_namesake)
        return has_mark(announcer, (struct announcement){race->key, race->best.verdict});
    vec_for_each (key, &race->keys) {
        struct announcement announcement = {{key->hash, race->key.program}, race->best.verdict};
        if ((key->kind == KEY_ID || key->kind == KEY_WRITER) && has_mark(announcer, announcement))
            return true;
    }
    return false;
}

static void save_marks(struct announcer *announcer)
{
    for (; announcer->unmarked.count; announcer->unmarked.count--) {
        AUTO_FREE char *name = mark_name(*vec_last(&announcer->unmarked));
        struct error *error = state_mark(announcer->archive->state->announced, name);
        if (error) {
            error_free(error);
            return;
        }
    }
}

/* NULL if the recording no longer shows the race. */
static char *make_line(const struct archive *archive, const struct known_race *known)
{
    AUTO_FREE char *path = archive_path(archive, known->best.stamp);
    struct run run;
    struct error *error = recording_read(path, &run);
    if (error) {
        error_free(error);
        return NULL;
    }
    char *line = NULL;
    races_join_parts(&run.races);
    vec_for_each (race, &run.races) {
        size_t size;
        bool is_it = !line && race->verdict == known->best.verdict &&
                     known_is(known, race, run.info.executable);
        AUTO_FCLOSE FILE *out = is_it ? open_memstream(&line, &size) : NULL;
        race->id = known->key.id;
        if (out)
            json_write_race_line(out, &run.info, race);
    }
    run_free(&run);
    return line;
}

static bool begin_line(struct announcer *announcer)
{
    const known_vec *races = &announcer->archive->races;
    for (size_t tried = 0; tried < races->count; tried++) {
        struct known_race *race = &races->items[announcer->next++ % races->count];
        struct announcement announcement = {race->key, race->best.verdict};
        race->announced = race->announced || is_marked(announcer, race);
        char *line = race->announced ? NULL : make_line(announcer->archive, race);
        if (line) {
            announcer->writing = announcement;
            announcer->is_writing = true;
            line_writer_put(announcer->writer, line);
            return true;
        }
    }
    return false;
}

/* False while the line is still being written. */
static bool end_line(struct announcer *announcer, int64_t now_ns)
{
    if (!line_writer_drain(announcer->writer, WRITE_PATIENCE))
        return false;
    announcer->is_writing = false;
    if (line_writer_lost(announcer->writer) != announcer->failures) {
        if (!announcer->not_before_ns)
            log_line("cannot write to standard output; races wait until it works");
        announcer->failures = line_writer_lost(announcer->writer);
        announcer->not_before_ns = now_ns + RETRY_AFTER;
        return true;
    }
    announcer->not_before_ns = 0;
    struct known_race *race = known_find(&announcer->archive->races, announcer->writing.key);
    race->announced = race->best.verdict == announcer->writing.verdict;
    vec_push(&announcer->unmarked, announcer->writing);
    vec_for_each (key, &race->keys) {
        if (key->kind == KEY_WRITER && key->hash != race->key.id)
            vec_push(&announcer->unmarked, (struct announcement){{key->hash, race->key.program},
                                                                 announcer->writing.verdict});
    }
    return true;
}

void announcer_step(struct announcer *announcer, int64_t now_ns)
{
    for (int i = 0; i < LINES_IN_A_STEP && now_ns >= announcer->not_before_ns; i++) {
        if (!(announcer->is_writing || begin_line(announcer)) || !end_line(announcer, now_ns))
            break;
    }
    save_marks(announcer);
}

struct error *announcer_open(int fd, struct archive *archive, struct announcer **opened)
{
    struct line_writer *writer;
    TRY(line_writer_open(fd, &writer));
    *opened = xcalloc(1, sizeof(**opened));
    **opened = (struct announcer){.archive = archive, .writer = writer};
    return NULL;
}

void announcer_close(struct announcer *announcer)
{
    if (!announcer)
        return;
    if (announcer->is_writing && line_writer_drain(announcer->writer, SECOND))
        end_line(announcer, clock_now());
    save_marks(announcer);
    line_writer_close(announcer->writer);
    vec_free(&announcer->unmarked);
    free(announcer);
}
