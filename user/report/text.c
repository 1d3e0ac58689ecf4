/*
 * Other programs parse the block between the two rules, so it holds only what Go or ThreadSanitizer
 * would print. What racewatch has to add comes after it.
 */
#include "report/text.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/figures.h"
#include "report/formats.h"
#include "report/summary.h"
#include "report/text_stripped.h"

#define RULE "==================\n"
#define UNKNOWN "??"
#define NO_STACK "[failed to restore the stack]"
#define MAIN_GOROUTINE 1
#define MOST_OCCURRENCES 20

static const char *access_title(const struct race *race, size_t side)
{
    static const char *const titles[][2] = {
        {[ACCESS_READ] = "Read", [ACCESS_WRITE] = "Write"},
        {[ACCESS_READ] = "Previous read", [ACCESS_WRITE] = "Previous write"},
    };
    return titles[side][race->accesses[side].kind];
}

static char *goroutine_name(const struct access *access)
{
    if (access->goroutine == MAIN_GOROUTINE)
        return xstrdup("main goroutine");
    return xasprintf("goroutine %" PRIu64, access->goroutine);
}

static char *thread_name(const struct run_info *info, const struct access *access)
{
    if (access->thread == info->pid)
        return xstrdup("main thread");
    return xasprintf("thread %" PRIu32, access->thread);
}

/* With a space before it, or empty. */
static char *quoted_thread_name(const struct access *access)
{
    return access->thread_name ? xasprintf(" '%s'", access->thread_name) : xstrdup("");
}

static char *source_location(const struct frame *frame)
{
    return frame->line ? xasprintf("%s:%" PRIu32, frame->file, frame->line) : xstrdup(frame->file);
}

static char *binary_location(const struct frame *frame)
{
    if (!frame->module)
        return xasprintf("(0x%" PRIx64 ")", frame->address);
    /* Without a line, the build id is what finds the debug file later. */
    if (frame->build_id && !frame->file)
        return xasprintf("(%s+0x%" PRIx64 ") (BuildId: %s)", basename(frame->module),
                         frame->module_address, frame->build_id);
    return xasprintf("(%s+0x%" PRIx64 ")", basename(frame->module), frame->module_address);
}

static char *best_location(const struct frame *frame)
{
    return frame->file ? source_location(frame) : binary_location(frame);
}

/* Go's form has one offset: into the function, or failing that into the module. */
static uint64_t go_offset(const struct frame *frame)
{
    if (frame->function)
        return frame->function_offset;
    return frame->module ? frame->module_address : frame->address;
}

static void write_go_stack(FILE *out, const frame_vec *stack)
{
    if (stack->count == 0)
        fputs("  " NO_STACK "\n", out);
    vec_for_each (frame, stack) {
        escape_print_line(out, "  %s()", frame->function ?: UNKNOWN);
        escape_print_line(out, "      %s:%" PRIu32 " +0x%" PRIx64,
                          frame->file ?: frame->module ?: "-", frame->line, go_offset(frame));
    }
}

static void write_go_creation(FILE *out, const struct access *access)
{
    if (access->goroutine == MAIN_GOROUTINE || access->created_at.count == 0)
        return;
    fprintf(out, "\nGoroutine %" PRIu64 " (running) created at:\n", access->goroutine);
    write_go_stack(out, &access->created_at);
}

static void write_go_sections(FILE *out, const struct race *race)
{
    for (size_t side = 0; side < ARRAY_SIZE(race->accesses); side++) {
        const struct access *access = &race->accesses[side];
        AUTO_FREE char *goroutine = goroutine_name(access);
        fprintf(out, "%s%s at 0x%012" PRIx64 " by %s:\n", side ? "\n" : "",
                access_title(race, side), access->address, goroutine);
        write_go_stack(out, &access->stack);
    }
    for (size_t side = 0; side < ARRAY_SIZE(race->accesses); side++)
        write_go_creation(out, &race->accesses[side]);
}

static void write_tsan_stack(FILE *out, const frame_vec *stack)
{
    if (stack->count == 0)
        fputs("    " NO_STACK "\n", out);
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->items[i];
        AUTO_FREE char *source = frame->file ? source_location(frame) : NULL;
        AUTO_FREE char *binary = binary_location(frame);
        escape_print_line(out, "    #%zu %s %s %s", i, frame->function ?: "<null>",
                          source ?: "<null>", binary);
    }
    fputc('\n', out);
}

static void write_tsan_sections(FILE *out, const struct run_info *info, const struct race *race)
{
    for (size_t side = 0; side < ARRAY_SIZE(race->accesses); side++) {
        const struct access *access = &race->accesses[side];
        AUTO_FREE char *thread = thread_name(info, access);
        fprintf(out, "  %s of size %" PRIu32 " at 0x%012" PRIx64 " by %s:\n",
                access_title(race, side), access->size, access->address, thread);
        write_tsan_stack(out, &access->stack);
    }
    for (size_t side = 0; side < ARRAY_SIZE(race->accesses); side++) {
        const struct access *access = &race->accesses[side];
        if (access->created_at.count == 0)
            continue;
        AUTO_FREE char *name = quoted_thread_name(access);
        escape_print_line(out, "  Thread %" PRIu32 "%s (running) created at:", access->thread,
                          name);
        write_tsan_stack(out, &access->created_at);
    }

    const struct frame *top = access_top(&race->accesses[0]);
    AUTO_FREE char *location = best_location(top);
    escape_print_line(out, "SUMMARY: racewatch: data race %s in %s", location,
                      top->function ?: UNKNOWN);
}

static char *actor_name(const struct run_info *info, const struct access *access)
{
    if (!access->goroutine) {
        AUTO_FREE char *thread = thread_name(info, access);
        AUTO_FREE char *name = quoted_thread_name(access);
        return xasprintf("%s%s", thread, name);
    }
    AUTO_FREE char *goroutine = goroutine_name(access);
    return xasprintf("%s (thread %" PRIu32 ")", goroutine, access->thread);
}

static void write_access_notes(FILE *out, const char *actor, const struct access *access)
{
    if (access->via)
        escape_print_line(out, "  The %s by %s was made via %s.", access_kind_name(access->kind),
                          actor, access->via);
    if (access->created_at_sampled)
        escape_print_line(
            out, "  The creation stack of %s was sampled at a later run of its go statement.",
            actor);
}

static void write_sighting(FILE *out, const struct sighting *sighting)
{
    const char *variable = sighting->accesses[1].variable ?: sighting->accesses[0].variable;
    escape_print_line(out, "  Also seen %s (%s)%s%s:", figure_count(sighting->count, "time").text,
                      verdict_name(sighting->verdict), variable ? " on " : "", variable ?: "");
    for (size_t side = 0; side < ARRAY_SIZE(sighting->frames); side++) {
        const struct frame *frame = &sighting->frames[side];
        AUTO_FREE char *location = best_location(frame);
        escape_print_line(out, "    %-5s %s %s", access_kind_name(sighting->accesses[side].kind),
                          frame->function ?: UNKNOWN, location);
    }
}

const char *race_kind_words(enum race_kind kind)
{
    static const char *const words[RACE_KIND_COUNT] = {
        [RACE_KIND_TORN_VALUE] =
            "a torn value (it has several words, and may be seen half written)",
        [RACE_KIND_LOST_UPDATE] = "a lost update (a write may undo another that it has not seen)",
        [RACE_KIND_FLAG] = "a flag (it may be seen late, or before the data that it announces)",
        [RACE_KIND_SAME_VALUE] = "the same value stored again (often harmless)",
    };
    return words[kind];
}

static void write_source_line(FILE *out, const struct access *access)
{
    if (!access->source_line || !access->stack.count)
        return;
    const struct frame *top = access->stack.items;
    escape_print_line(out, "    %-5s %s:%" PRIu32 ": %s", access_kind_name(access->kind),
                      basename(top->file ?: UNKNOWN), top->line, access->source_line);
}

static void write_subject(FILE *out, const struct race *race)
{
    bool is_on_stack;
    const char *test = race_test(race, &is_on_stack);
    if (test)
        escape_print_line(out, "  Test: %s%s", test,
                          is_on_stack ? "" : " (the last to have begun)");
    if (race_variable(race))
        escape_print_line(out, "  Variable: %s", race_variable(race));
    else
        text_write_global(out, race);
    if (race_is_volatile(race))
        fputs("  Volatile: that is not atomic, and orders nothing; --no-volatile leaves such "
              "races out\n",
              out);
    if (race_kind_words(race->kind))
        fprintf(out, "  Looks like: %s\n", race_kind_words(race->kind));
    if (race->accesses[0].source_line || race->accesses[1].source_line)
        fputs("  Source:\n", out);
    write_source_line(out, &race->accesses[0]);
    write_source_line(out, &race->accesses[1]);
}

static void write_other_ids(FILE *out, const struct race *race)
{
    size_t count = 0;
    vec_for_each (key, &race->keys) {
        if (race_is_also_known_as(race, key))
            fprintf(out, "%s %016" PRIx64, count++ ? "" : "  Other ids:", key->hash);
    }
    if (count)
        fputc('\n', out);
}

static void write_evidence(FILE *out, const struct run_info *info, const struct race *race)
{
    AUTO_FREE char *partner = actor_name(info, &race->accesses[0]);
    AUTO_FREE char *held = actor_name(info, &race->accesses[1]);

    fprintf(out, "Race %016" PRIx64 ": %s, seen %s, first after %s\n", race->id,
            verdict_name(race->verdict), figure_count(race->count, "time").text,
            figure_duration(MAX(race->first_seen_ns, 0)).text);
    write_subject(out, race);
    escape_print_line(out, "  The %s by %s came when %s had been held for %s.",
                      access_kind_name(race->accesses[0].kind), partner, held,
                      figure_duration(MAX(race->held_ns, 0)).text);
    if (race->reason)
        escape_print_line(out, "  Not confirmed: %s", race->reason);
    if (race->top_frames_only)
        fputs("  The recorded stacks are suppressed; for these, record with the suppressions.\n",
              out);
    write_access_notes(out, partner, &race->accesses[0]);
    write_access_notes(out, held, &race->accesses[1]);
    for (size_t i = 1; i < race->sightings.count; i++)
        write_sighting(out, &race->sightings.items[i]);
    write_other_ids(out, race);
}

static void write_race(FILE *out, const struct run_info *info, const struct race *race,
                       const char *recording)
{
    fputs(RULE, out);
    fprintf(out, "WARNING: %sDATA RACE\n", race->verdict == VERDICT_CONFIRMED ? "" : "POSSIBLE ");
    if (race->accesses[0].goroutine || race->accesses[1].goroutine)
        write_go_sections(out, race);
    else
        write_tsan_sections(out, info, race);
    fputs(RULE, out);
    write_evidence(out, info, race);
    text_write_code(out, race, recording);
}

void text_write_race(FILE *out, const struct run_info *info, const struct race *race,
                     const char *recording)
{
    write_race(out, info, race, recording);
    fputc('\n', out);
}

void text_write_sampled_creation_stacks(FILE *out, const struct race *race)
{
    fprintf(out, "Race %016" PRIx64 ": creation stack sampled at a later run of the go statement\n",
            race->id);
    for (size_t side = 0; side < ARRAY_SIZE(race->accesses); side++) {
        if (race->accesses[side].created_at_sampled)
            write_go_creation(out, &race->accesses[side]);
    }
    fputc('\n', out);
}

static void write_occurrence(FILE *out, const char *indent, const struct digest *digest,
                             const struct occurrence *occurrence, bool is_shown)
{
    AUTO_FREE char *process = summary_name_process(&digest->origins.items[occurrence->origin].info);
    escape_print_line(
        out, "%s  %s: %s, %s, last at %s%s", indent, process, verdict_name(occurrence->verdict),
        figure_count(occurrence->count, "time").text,
        figure_time(occurrence->last_seen_unix_ns).text, is_shown ? " (shown above)" : "");
}

void text_write_occurrences(FILE *out, const char *indent, const struct digest *digest,
                            const struct finding *finding)
{
    size_t count = finding->occurrences.count, others = 0;
    fprintf(out, "%sSeen in %s on %s:\n", indent, figure_count(count, "process").text,
            figure_count(digest_count_hosts(digest, finding), "host").text);
    vec_for_each (occurrence, &finding->occurrences) {
        bool is_shown = occurrence->origin == finding->origin;
        if (is_shown || ++others < MOST_OCCURRENCES)
            write_occurrence(out, indent, digest, occurrence, is_shown);
    }
    if (count > MOST_OCCURRENCES)
        fprintf(out, "%s  and %zu more, which --format json lists\n", indent,
                count - MOST_OCCURRENCES);
}

struct error *text_write(FILE *out, const struct digest *digest,
                         const struct format_options *options)
{
    vec_for_each (finding, &digest->findings) {
        write_race(out, &digest->origins.items[finding->origin].info, &finding->race,
                   options->recording);
        if (digest->origins.count > 1)
            text_write_occurrences(out, "  ", digest, finding);
        fputc('\n', out);
    }
    summary_write_digest(out, digest);
    return NULL;
}
