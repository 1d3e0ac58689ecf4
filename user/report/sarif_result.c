#include "report/sarif_result.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/figures.h"

#define set json_object_set_new
#define OTHER_ACCESS_ID 1
/* What relative URIs are relative to. Readers know this name, and put their checkout there. */
#define ROOT_ID "%SRCROOT%"

#define REMEDY                                                                                   \
    "Guard both accesses with the same lock, make both atomic, or give each thread data of its " \
    "own. To accept the race, name one of its functions in a file for --suppressions."

static const struct rule {
    const char *id, *name, *level, *precision, *title, *description, *help;
} rules[] = {
    [VERDICT_POSSIBLE] =
        {
            .id = "possible-data-race",
            .name = "PossibleDataRace",
            .level = "warning",
            .precision = "medium",
            .title = "Possible data race",
            .description = "Two threads touched the same bytes at once, and one of them wrote, but "
                           "the binary cannot show that the source races.",
            .help = "The message says what is in doubt, and what would settle it. " REMEDY,
        },
    [VERDICT_CONFIRMED] =
        {
            .id = "data-race",
            .name = "DataRace",
            .level = "error",
            .precision = "very-high",
            .title = "Data race",
            .description = "One thread was held at a store, and another touched the same bytes "
                           "before it was let go. Nothing ordered the two accesses.",
            .help = REMEDY,
        },
};

struct context {
    const struct source_root *root;
    const char *executable; /* stands in for code that is in no file */
};

/* How well a frame can be shown in a repository. */
enum reach {
    REACH_NO_SOURCE,
    REACH_OUTSIDE,
    REACH_INSIDE,
};

json_t *sarif_rules(void)
{
    json_t *array = json_array();
    for (const struct rule *rule = rules; rule < rules + ARRAY_SIZE(rules); rule++) {
        json_t *object = json_pack("{ss ss}", "id", rule->id, "name", rule->name);
        set(object, "shortDescription", json_pack("{ss}", "text", rule->title));
        set(object, "fullDescription", json_pack("{ss}", "text", rule->description));
        set(object, "help", json_pack("{ss}", "text", rule->help));
        set(object, "defaultConfiguration", json_pack("{ss}", "level", rule->level));
        set(object, "properties",
            json_pack("{ss s[sss]}", "precision", rule->precision, "tags", "correctness",
                      "concurrency", "external/cwe/cwe-362"));
        json_array_append_new(array, object);
    }
    return array;
}

/* In a message, brackets make links and braces make placeholders. */
static char *literal(const char *untrusted)
{
    AUTO_FREE char *text = escape_text(untrusted);
    char *quoted = xcalloc(strlen(text) + 1, 2), *end = quoted;
    for (const char *next = text; *next; *end++ = *next++) {
        if (strchr("[]\\", *next))
            *end++ = '\\';
        else if (strchr("{}", *next))
            *end++ = *next;
    }
    return quoted;
}

__attribute__((format(printf, 1, 2))) static json_t *message(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *untrusted = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE char *text = literal(untrusted);
    return json_pack("{ss}", "text", text);
}

static char *code_name(const struct frame *frame)
{
    if (frame->function)
        return xstrdup(frame->function);
    if (frame->module)
        return xasprintf("%s+0x%" PRIx64, frame_module_name(frame), frame->module_address);
    return xstrdup("unknown code");
}

static char *describe_access(const struct access *access)
{
    AUTO_FREE char *name = code_name(access_top(access));
    return xasprintf("%s in %s", access_kind_name(access->kind), name);
}

static enum reach reach_of(const struct context *context, const struct frame *frame)
{
    if (!frame->file)
        return REACH_NO_SOURCE;
    return source_root_holds(context->root, frame->file) ? REACH_INSIDE : REACH_OUTSIDE;
}

/* A race inside a library is shown at the repository's call to it. */
static const struct frame *shown_frame(const struct context *context, const struct access *access)
{
    vec_for_each (frame, &access->stack)
        if (reach_of(context, frame) == REACH_INSIDE)
            return frame;
    return access_top(access);
}

/* Which thread was held is chance, and must not move an alert from one run to the next. */
static size_t leading_side(const struct context *context, const struct access accesses[2])
{
    const struct frame *a = shown_frame(context, &accesses[0]);
    const struct frame *b = shown_frame(context, &accesses[1]);
    int order = COMPARE(reach_of(context, b), reach_of(context, a))
                    ?: COMPARE(accesses[1].kind, accesses[0].kind)
                    ?: strcmp(a->file ?: "", b->file ?: "") ?: COMPARE(a->line, b->line);
    return order > 0;
}

static json_t *physical_location(const struct context *context, const struct frame *frame,
                                 const char *source_line)
{
    AUTO_FREE char *uri = frame->file ? sarif_uri_of_source(context->root, frame->file)
                                      : sarif_uri_of_path(frame->module ?: context->executable);
    const char *base = reach_of(context, frame) == REACH_INSIDE ? ROOT_ID : NULL;
    json_t *physical = json_pack("{s{ss ss*}}", "artifactLocation", "uri", uri, "uriBaseId", base);
    if (frame->file && frame->line) {
        json_t *region = json_pack("{sI}", "startLine", (json_int_t)frame->line);
        if (source_line) {
            AUTO_FREE char *text = escape_text(source_line);
            set(region, "snippet", json_pack("{ss}", "text", text));
        }
        set(physical, "region", region);
    }
    return physical;
}

/* Takes the note. */
static json_t *location(const struct context *context, const struct frame *frame,
                        const char *source_line, json_t *note)
{
    json_t *object = json_pack("{so so}", "physicalLocation",
                               physical_location(context, frame, source_line), "message", note);
    if (frame->function) {
        AUTO_FREE char *name = escape_text(frame->function);
        set(object, "logicalLocations",
            json_pack("[{ss ss}]", "fullyQualifiedName", name, "kind", "function"));
    }
    return object;
}

static json_t *access_location(const struct context *context, const struct access *access,
                               const struct frame *frame)
{
    AUTO_FREE char *description = describe_access(access);
    const char *source_line = frame == access_top(access) ? access->source_line : NULL;
    return location(context, frame, source_line, message("%s", description));
}

static json_t *call_step(const struct context *context, const struct frame *frame, const char *verb)
{
    AUTO_FREE char *name = code_name(frame);
    return json_pack("{so}", "location",
                     location(context, frame, NULL, message("%s %s", verb, name)));
}

/* A flow goes forward in time: the thread's creation, the calls, and last the access. */
static json_t *code_flow(const struct context *context, const struct access *access)
{
    json_t *steps = json_array();
    for (size_t i = access->created_at.count; i-- > 0;)
        json_array_append_new(
            steps, call_step(context, &access->created_at.items[i], i ? "call in" : "started by"));
    for (size_t i = access->stack.count; i-- > 1;)
        json_array_append_new(steps, call_step(context, &access->stack.items[i], "call in"));
    json_array_append_new(steps, json_pack("{so ss}", "location",
                                           access_location(context, access, access_top(access)),
                                           "importance", "essential"));

    json_t *title =
        message("%s by %s %" PRIu64, access_kind_name(access->kind),
                access->goroutine ? "goroutine" : "thread", access->goroutine ?: access->thread);
    return json_pack("{so s[{so}]}", "message", title, "threadFlows", "locations", steps);
}

static json_t *result_message(const struct race *race, size_t side)
{
    const char *variable = race_variable(race);
    AUTO_FREE char *first = describe_access(&race->accesses[side]);
    AUTO_FREE char *second = describe_access(&race->accesses[!side]);
    AUTO_FREE char *opening = xasprintf("%s%s%s: this %s overlapped a ", rules[race->verdict].title,
                                        variable ? " on " : "", variable ?: "", first);
    AUTO_FREE char *closing = xasprintf(". Race %016" PRIx64 ", seen %s.%s%s%s", race->id,
                                        figure_count(race->count, "time").text,
                                        race_is_volatile(race) ? " Volatile is not atomic." : "",
                                        race->reason ? " Not confirmed: " : "", race->reason ?: "");

    AUTO_FREE char *before = literal(opening);
    AUTO_FREE char *link = literal(second);
    AUTO_FREE char *after = literal(closing);
    return json_pack("{so}", "text",
                     json_sprintf("%s[%s](%d)%s", before, link, OTHER_ACCESS_ID, after));
}

/* GitHub matches alerts by primaryLocationLineHash alone. A race's id outlives edits of its line.
 */
static json_t *fingerprints(const struct race *race)
{
    AUTO_FREE char *id = xasprintf("%016" PRIx64, race->id);
    json_t *object = json_pack("{ss ss+}", "raceId/v1", id, "primaryLocationLineHash", id, ":1");
    size_t count = 0;
    vec_for_each (key, &race->keys) {
        if (!race_is_also_known_as(race, key))
            continue;
        AUTO_FREE char *name = xasprintf("otherRaceId/%zu/v1", ++count);
        AUTO_FREE char *other = xasprintf("%016" PRIx64, key->hash);
        set(object, name, json_string(other));
    }
    return object;
}

json_t *sarif_result(const struct digest *digest, const struct finding *finding,
                     const struct source_root *root)
{
    const struct race *race = &finding->race;
    const struct rule *rule = &rules[race->verdict];
    const struct context context = {
        .root = root,
        .executable = digest->origins.items[finding->origin].info.executable ?: "unknown",
    };
    size_t side = leading_side(&context, race->accesses);
    const struct access *first = &race->accesses[side], *second = &race->accesses[!side];

    json_t *other = access_location(&context, second, shown_frame(&context, second));
    set(other, "id", json_integer(OTHER_ACCESS_ID));
    json_t *result = json_pack("{ss si ss}", "ruleId", rule->id, "ruleIndex", (int)(rule - rules),
                               "level", rule->level);
    set(result, "message", result_message(race, side));
    set(result, "locations",
        json_pack("[o]", access_location(&context, first, shown_frame(&context, first))));
    set(result, "relatedLocations", json_pack("[o]", other));
    set(result, "codeFlows",
        json_pack("[oo]", code_flow(&context, first), code_flow(&context, second)));
    set(result, "occurrenceCount", json_integer(CLAMP(race->count, 1, INT32_MAX)));

    set(result, "partialFingerprints", fingerprints(race));
    return result;
}
