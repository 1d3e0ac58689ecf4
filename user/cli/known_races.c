#include "cli/known_races.h"

#include <errno.h>

#include "base/escape.h"
#include "model/recheck.h"
#include "recording/format.h"
#include "recording/reader.h"
#include "recording/sanitizer_log.h"
#include "runtime/function_key.h"

static bool is_same_place(const struct access *a, const struct access *b)
{
    if (!a->stack.count || !b->stack.count)
        return a->stack.count == b->stack.count;
    const struct frame *one = stack_own_frame(&a->stack), *other = stack_own_frame(&b->stack);
    return a->kind == b->kind && one->function == other->function && one->file == other->file &&
           (one->line ? one->line == other->line : one->module_address == other->module_address);
}

/* Takes the accesses' stacks. */
static void add_pair(race_vec *known, struct access accesses[2])
{
    struct race added = {.accesses = {accesses[0], accesses[1]}};
    for (int side = 0; side < 2; side++) {
        accesses[side] = access_without_stacks(&accesses[side]);
        frame_vec *stack = &added.accesses[side].stack;
        if (stack->count && !stack_own_frame(stack)->function && !stack_own_frame(stack)->module)
            stack->count = 0;
    }
    bool is_new = added.accesses[0].stack.count || added.accesses[1].stack.count;
    for (size_t i = 0; is_new && i < 2 * known->count; i++) {
        const struct access *other = known->items[i / 2].accesses;
        is_new = !is_same_place(&added.accesses[0], &other[i % 2]) ||
                 !is_same_place(&added.accesses[1], &other[!(i % 2)]);
    }
    if (is_new && known->count <= MOST_RECHECKS)
        vec_push(known, added);
    else
        race_free(&added);
}

/* A bug may have been seen at several pairs of lines, and be fixed at only some. */
static void add_races(race_vec *known, race_vec *races)
{
    vec_for_each (race, races) {
        add_pair(known, race->accesses);
        for (size_t i = 1; i < race->sightings.count; i++) {
            struct sighting *sighting = &race->sightings.items[i];
            /* It has only its innermost frames, and a library's does not say whose call it was. */
            if (frame_is_in_library(&sighting->frames[0]) ||
                frame_is_in_library(&sighting->frames[1]))
                continue;
            for (int side = 0; side < 2; side++)
                vec_push(&sighting->accesses[side].stack, sighting->frames[side]);
            add_pair(known, sighting->accesses);
        }
    }
}

struct reading {
    race_vec *known;
    size_t races;
    struct error *error;
};

static void on_run(void *context, struct run *run)
{
    struct reading *reading = context;
    reading->races += run->races.count;
    add_races(reading->known, &run->races);
    run_free(run);
}

static void on_fault(void *context, enum recording_fault fault, struct error *error)
{
    (void)fault;
    struct reading *reading = context;
    error_free(reading->error);
    reading->error = error;
}

static struct error *read_recording(FILE *file, const char *path, race_vec *known)
{
    struct reading reading = {.known = known};
    recording_read_stream(file, path,
                          &(struct recording_visitor){on_run, on_fault, .context = &reading});
    if (reading.error || reading.races)
        return reading.error;
    return error_new("--recheck: the recording %s has no race in it; give one that has", path);
}

static struct error *read_text(FILE *file, const char *path, race_vec *known)
{
    struct sanitizer_log log;
    TRY(sanitizer_log_read(file, path, &log));
    add_races(known, &log.races);
    races_free(&log.races);
    if (log.incomplete)
        escape_print_line(
            stderr,
            "racewatch: warning: %zu of the reports in %s have no stack, and cannot be rechecked",
            log.incomplete, path);
    return NULL;
}

struct error *known_races_read(const char *path, race_vec *known)
{
    bool is_stdin = strcmp(path, "-") == 0;
    AUTO_FCLOSE FILE *opened = is_stdin ? NULL : fopen(path, "rbe");
    FILE *file = is_stdin ? stdin : opened;
    if (!file)
        return error_new(
            "--recheck: cannot open %s: %s; give a recording, or a log with reports in it", path,
            strerror(errno));
    /* No UTF-8 text begins as a recording does. */
    bool is_recording = ungetc(getc(file), file) == (unsigned char)RECORDING_MAGIC[0];
    TRY(is_recording ? read_recording(file, path, known) : read_text(file, path, known));
    if (!known->count)
        return error_new(
            "--recheck: no race in %s names its code; give reports with function names", path);
    if (known->count > MOST_RECHECKS)
        return error_new("--recheck: %s brings the races to more than %d; give fewer at a time",
                         path, MOST_RECHECKS);
    return NULL;
}
