#include "cli/explainer.h"

#include <fcntl.h>

#include "base/escape.h"
#include "base/pattern.h"
#include "base/util.h"
#include "proc/procfs.h"
#include "symbols/identity.h"
#include "symbols/image.h"

struct question {
    struct explainer *explainer;
    const struct site_log *log;
    struct image *image; /* NULL if it is not to be had */
    char *file;          /* NULL if a function is asked about */
    uint32_t line;
};

static char *split_place(const char *wanted, uint32_t *line)
{
    const char *colon = strrchr(wanted, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return NULL;
    *line = strtoul(colon + 1, NULL, 10);
    wanted += starts_with(wanted, "./") ? 2 : 0;
    return xasprintf("%.*s", (int)(colon - wanted), wanted);
}

/* Either may be the longer: a build may have had -trimpath. */
static bool is_same_file(const char *a, const char *b)
{
    const char *longer = strlen(a) > strlen(b) ? a : b, *shorter = longer == a ? b : a;
    size_t more = strlen(longer) - strlen(shorter);
    return ends_with(longer, shorter) && (!more || longer[more - 1] == '/' || *shorter == '/');
}

static bool is_wanted(const struct question *question, const struct frame *frame)
{
    if (!question->file)
        return pattern_matches(question->explainer->wanted, frame->function);
    return frame->file && frame->line == question->line &&
           is_same_file(frame->file, question->file);
}

/* Adds what is known of an address, if any of its frames is asked about. `named` may be NULL. */
static bool explain(const struct question *question, uint64_t address, const struct frame *named,
                    struct explained known)
{
    frame_vec frames = {0};
    if (question->image)
        image_symbolize(question->image, address, false, &frames);
    else if (named)
        vec_push(&frames, *named);
    bool is_found = false;
    for (size_t i = 0; i < frames.count && !is_found; i++) {
        const struct frame *frame = &frames.items[i];
        known.module = question->log->module;
        known.function = frame->function;
        known.file = frame->file;
        known.line = frame->line;
        is_found = is_wanted(question, frame);
    }
    if (is_found)
        explanation_add(&question->explainer->lines, known);
    vec_free(&frames);
    return is_found;
}

static enum stage stage_of(const struct logged_site *site)
{
    if (site->has_raced)
        return STAGE_RACED;
    if (site->holds)
        return STAGE_HELD;
    return site->is_private ? STAGE_PRIVATE : site->is_retired ? STAGE_RETIRED : STAGE_NOT_HELD;
}

static void explain_sites(const struct question *question)
{
    vec_for_each (site, &question->log->sites) {
        struct explained known = {.is_load = site->is_load,
                                  .is_shared = site->is_shared,
                                  .stage = stage_of(site),
                                  .runs = site->runs,
                                  .holds = site->holds};
        explain(question, site->frame.module_address, &site->frame, known);
        question->explainer->lacks_names |= !question->image && !site->frame.function;
    }
    vec_for_each (entry, &question->log->entries) {
        bool was_probed = entry->kind == LOGGED_PROBED_STORE || entry->kind == LOGGED_PROBED_LOAD;
        struct explained known = {.is_load = entry->kind >= LOGGED_UNPROBED_LOAD,
                                  .stage = was_probed ? STAGE_NOT_RUN : STAGE_NOT_PROBED};
        if (entry->kind >= LOGGED_UNPROBED_STORE && entry->kind <= LOGGED_PROBED_LOAD)
            explain(question, entry->address, NULL, known);
    }
}

static enum stage stage_of_function(const struct site_log *log, uint64_t start)
{
    vec_for_each (entry, &log->entries) {
        if (entry->address == start && entry->kind <= LOGGED_RUNTIME_FUNCTION)
            return entry->kind == LOGGED_FUNCTION          ? STAGE_NO_SITE
                   : entry->kind == LOGGED_UNSAFE_FUNCTION ? STAGE_UNSAFE
                                                           : STAGE_RUNTIME;
    }
    return STAGE_NOT_SCANNED;
}

/* For code that has no site. A line is looked for only in the functions of its own file. */
static void explain_functions(const struct question *question)
{
    size_t count;
    const struct function *functions = image_functions(question->image, &count);
    for (const struct function *function = functions; function < functions + count; function++) {
        const char *file = question->file ? image_function_file(question->image, function) : NULL;
        bool is_in_file = file && is_same_file(file, question->file);
        if (question->file ? !is_in_file
                           : !explain(question, function->start, NULL, (struct explained){0}))
            continue;
        struct explained known = {.stage = stage_of_function(question->log, function->start)};
        for (uint32_t at = 0; at < function->size; at++) {
            if (explain(question, function->start + at, NULL, known))
                break;
        }
    }
}

/* The path is the recording's word, so only a regular file of that very build will do. */
static struct image *open_build(const struct site_log *log, const struct debug_search *search)
{
    AUTO_CLOSE int handle = open(log->module ?: "", O_PATH | O_CLOEXEC);
    int fd = procfs_reopen_regular(handle);
    struct image *image = NULL;
    if (fd >= 0)
        error_free(image_open(fd, log->module, &image));
    if (image && image_identity(image) == log->identity) {
        image_set_debug_search(image, search);
        return image;
    }
    image_close(image);
    return log->identity ? image_open_by_build_id(log->identity, search) : NULL;
}

void explainer_add(struct explainer *explainer, const struct site_log *log)
{
    const pattern_vec *folders = explainer->debug_folders;
    struct debug_search search = {.folders = folders->items, .folder_count = folders->count};
    struct question question = {explainer, log, .image = open_build(log, &search)};
    question.file = split_place(explainer->wanted, &question.line);
    explain_sites(&question);
    if (question.image)
        explain_functions(&question);
    else
        explainer->missing = explainer->missing ?: log->module;
    explainer->logs++;
    image_close(question.image);
    free(question.file);
}

struct error *explainer_write(struct explainer *explainer, FILE *out)
{
    if (!explainer->logs)
        return error_new("the recording has no notes on its sites: it sampled nothing, was cut "
                         "off, or is from an earlier release; record again");
    explanation_write(out, &explainer->lines);
    if (explainer->lines.count)
        return NULL;
    if (!explainer->missing)
        return error_new("--explain: '%s' matches no code in what was sampled; give FILE:LINE of a "
                         "statement, or a function. Stripped code needs --debug-dir",
                         explainer->wanted);
    escape_print_line(out,
                      explainer->lacks_names ? "The recording alone cannot tell of %s."
                                             : "No store of %s was seen to run.",
                      explainer->wanted);
    escape_print_line(
        out, "  That build of %s is no longer there to say more; give it with --debug-dir.",
        explainer->missing);
    return NULL;
}

void explainer_free(struct explainer *explainer)
{
    vec_free(&explainer->lines);
}
