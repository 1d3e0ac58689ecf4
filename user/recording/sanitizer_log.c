/*
 * A heading opens an access's stack, and frames join it until a landmark closes it. Every other
 * line is passed over, so neither blank lines nor the program's own output matter.
 */
#include "recording/sanitizer_log.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/intern.h"
#include "base/util.h"
#include "recording/log_lines.h"
#include "recording/log_syntax.h"

#define RULE "=================="
#define COMPARED_FRAMES 4

/* Its strings point into the log. Only a new race's are interned, since that is for good. */
struct report {
    bool has_begun, has_heading[2];
    struct race race;
    struct log_heading heading; /* the latest */
    frame_vec *stack;           /* NULL outside an access's stack */
    size_t next_number;         /* of a native frame */
    /* A Go function that waits for its location. */
    struct frame function;
    size_t function_prefix_words;
    bool has_function;
};

struct reader {
    struct sanitizer_log *log;
    json_t *known; /* the races' keys, as a set */
    struct report report;
};

static char *access_key(const struct access *access)
{
    char *key = xstrdup(access_kind_name(access->kind));
    for (size_t i = 0; i < MIN(access->stack.count, COMPARED_FRAMES); i++) {
        const struct frame *frame = &access->stack.items[i];
        AUTO_FREE char *before = key;
        key = xasprintf("%s\t%s\t%s\t%" PRIu64, before, frame->function ?: "",
                        (frame->line ? frame->file : frame->module ?: frame->file) ?: "",
                        frame->line ?: frame->module_address);
    }
    return key;
}

static bool note_if_new(json_t *known, const struct race *race)
{
    AUTO_FREE char *a = access_key(&race->accesses[0]);
    AUTO_FREE char *b = access_key(&race->accesses[1]);
    AUTO_FREE char *key = strcmp(a, b) < 0 ? xasprintf("%s\n%s", a, b) : xasprintf("%s\n%s", b, a);
    return !json_object_get(known, key) &&
           json_object_set_new_nocheck(known, key, json_null()) == 0;
}

static void intern_names(struct access *access)
{
    access->variable = intern(access->variable);
    vec_for_each (frame, &access->stack) {
        frame->function = intern(frame->function);
        frame->file = intern(frame->file);
        frame->module = intern(frame->module);
        frame->build_id = intern(frame->build_id);
    }
}

static void add_frame(struct report *report, const struct frame *frame)
{
    if (report->stack && report->stack->count < STACK_MAX_FRAMES)
        vec_push(report->stack, *frame);
}

/* The program's own output may end in "()" too, but then words stand before the name. */
static bool has_sure_function(const struct report *report)
{
    return report->has_function && report->function_prefix_words == report->heading.prefix_words;
}

static void close_stack(struct report *report)
{
    if (has_sure_function(report))
        add_frame(report, &report->function);
    report->has_function = false;
    report->stack = NULL;
}

static void close_report(struct reader *reader)
{
    struct report *report = &reader->report;
    struct race *race = &report->race;
    close_stack(report);
    for (int side = 0; side < 2; side++) {
        /* It must have been a write if the other was a read. */
        if (!report->has_heading[side])
            race->accesses[side].kind = ACCESS_WRITE;
    }
    if (!race->accesses[0].stack.count && !race->accesses[1].stack.count) {
        reader->log->incomplete += report->has_begun;
    } else if (reader->log->races.count <= SANITIZER_LOG_MAX_RACES &&
               note_if_new(reader->known, race)) {
        intern_names(&race->accesses[0]);
        intern_names(&race->accesses[1]);
        vec_push(&reader->log->races, *race);
    } else {
        race_free(race);
    }
    *report = (struct report){0};
}

static void open_stack(struct reader *reader, const struct log_heading *heading)
{
    struct report *report = &reader->report;
    int side = heading->is_previous;
    if (report->has_heading[side] || report->has_heading[1])
        close_report(reader);
    close_stack(report);
    struct access *access = &report->race.accesses[side];
    access->kind = heading->kind;
    access->size = heading->size;
    report->has_begun = report->has_heading[side] = true;
    report->heading = *heading;
    report->stack = &access->stack;
    report->next_number = 0;
}

static void take_go_line(struct report *report, char *line)
{
    struct frame frame;
    size_t prefix_words;
    if (log_parse_go_function(line, &frame, &prefix_words)) {
        if (has_sure_function(report) && prefix_words != report->heading.prefix_words)
            return;
        if (has_sure_function(report))
            add_frame(report, &report->function);
        report->function = frame;
        report->function_prefix_words = prefix_words;
        report->has_function = true;
    } else if (report->has_function &&
               log_parse_go_location(line, report->function_prefix_words, &report->function)) {
        add_frame(report, &report->function);
        report->has_function = false;
    }
}

static void take_native_line(struct report *report, char *line, bool is_last)
{
    struct frame frame;
    size_t number;
    if (!log_parse_native_frame(line, &frame, &number))
        return;
    /* With nothing after it, a line number may have lost digits. */
    if (is_last && frame.line && !frame.module)
        return;
    if (number < report->next_number) {
        close_stack(report);
        return;
    }
    add_frame(report, &frame);
    report->next_number = number + 1;
}

static bool begins_race(const char *line)
{
    return ends_with(line, "WARNING: DATA RACE") ||
           ends_with(line, "WARNING: POSSIBLE DATA RACE") ||
           strstr(line, "WARNING: ThreadSanitizer: data race") ||
           strstr(line, "WARNING: ThreadSanitizer: heap-use-after-free");
}

/* A longer rule is another program's. */
static bool ends_report(const char *line)
{
    return (ends_with(line, RULE) && !ends_with(line, "=" RULE)) ||
           strstr(line, "WARNING: ThreadSanitizer: ") || strstr(line, "SUMMARY: ThreadSanitizer: ");
}

static bool ends_stack(const char *line)
{
    bool is_panic = strstr(line, "goroutine ") && ends_with(line, "]:");
    bool is_creation = strstr(line, ") created ") && ends_with(line, " at:");
    return is_panic || is_creation || strstr(line, "failed to restore the stack") ||
           strstr(line, "As if synchronized via sleep") || strstr(line, "Location is heap block");
}

static void take_line(void *context, char *line, bool is_last)
{
    struct reader *reader = context;
    struct report *report = &reader->report;
    struct log_heading heading;
    const char *variable = log_parse_global(line);
    if (variable) {
        if (report->has_begun)
            report->race.accesses[0].variable = report->race.accesses[1].variable = variable;
        close_stack(report);
    } else if (begins_race(line) || ends_report(line)) {
        close_report(reader);
        report->has_begun = begins_race(line);
    } else if (log_parse_heading(line, &heading)) {
        open_stack(reader, &heading);
    } else if (!report->stack || ends_stack(line)) {
        close_stack(report);
    } else if (report->heading.is_go) {
        take_go_line(report, line);
    } else {
        take_native_line(report, line, is_last);
    }
    if (is_last)
        close_report(reader);
}

struct error *sanitizer_log_read(FILE *file, const char *name, struct sanitizer_log *log)
{
    *log = (struct sanitizer_log){0};
    json_auto_t *known = json_object();
    struct reader reader = {.log = log, .known = known};
    TRY(log_lines_read(file, name, SANITIZER_LOG_MAX_BYTES, take_line, &reader));
    if (log->races.count > SANITIZER_LOG_MAX_RACES) {
        races_free(&log->races);
        return error_new("%s holds more than %d different races; give a part of it at a time", name,
                         SANITIZER_LOG_MAX_RACES);
    }
    if (log->races.count)
        return NULL;
    if (log->incomplete)
        return error_new("%s holds only race reports that are cut off or have no stack; give a "
                         "whole one, from \"WARNING:\" to the next row of =",
                         name);
    return error_new("%s holds no race report; give the output of Go's -race, ThreadSanitizer or "
                     "racewatch, as UTF-8 text",
                     name);
}
