/* Every key is always present, and null when its value is unknown. */
#include "report/json.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/doubt.h"
#include "report/figures.h"
#include "report/rechecks.h"

/* Changes only when a key is removed or redefined. */
#define REPORT_VERSION 1

#define INDENT 2
#define PRECISION JSON_REAL_PRECISION(6)

#define set json_object_set_new

json_t *json_text(const char *untrusted)
{
    if (!untrusted)
        return json_null();
    AUTO_FREE char *escaped = escape_text(untrusted);
    return json_string(escaped);
}

static json_t *number(uint64_t value)
{
    return json_integer(MIN(value, INT64_MAX));
}

static json_t *number_if_known(uint64_t value)
{
    return value ? number(value) : json_null();
}

/* A string, because many readers keep only 53 bits of a number. */
static json_t *address(uint64_t value)
{
    return json_sprintf("0x%" PRIx64, value);
}

static json_t *race_id(uint64_t id)
{
    return json_sprintf("%016" PRIx64, id);
}

static json_t *timestamp(int64_t unix_ns)
{
    return unix_ns ? json_string(figure_time(unix_ns).text) : json_null();
}

static json_t *frame_object(const struct frame *frame)
{
    json_t *object = json_object();
    set(object, "function", json_text(frame->function));
    set(object, "file", json_text(frame->file));
    set(object, "line", number_if_known(frame->line));
    set(object, "module", json_text(frame->module));
    set(object, "build_id", json_text(frame->build_id));
    set(object, "address", address(frame->address));
    set(object, "module_address", frame->module ? address(frame->module_address) : json_null());
    set(object, "function_offset", frame->function ? address(frame->function_offset) : json_null());
    set(object, "inlined", json_boolean(frame->inlined));
    return object;
}

static json_t *stack_array(const frame_vec *stack)
{
    json_t *array = json_array();
    vec_for_each (frame, stack)
        json_array_append_new(array, frame_object(frame));
    return array;
}

static json_t *global_object(const struct global *global)
{
    if (!global->module)
        return json_null();
    json_t *object = json_object();
    set(object, "module", json_text(global->module));
    set(object, "module_address", address(global->module_address));
    set(object, "section", json_text(global->section));
    set(object, "section_offset", global->section ? address(global->section_offset) : json_null());
    return object;
}

static json_t *line_array(const char *text)
{
    json_t *array = json_array();
    AUTO_FREE char *lines = xstrdup(text ?: "");
    for (char *rest, *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        json_array_append_new(array, json_text(line));
    return array;
}

static json_t *access_object(const struct access *access)
{
    json_t *object = json_object();
    set(object, "kind", json_string(access_kind_name(access->kind)));
    set(object, "address", address(access->address));
    set(object, "size", number_if_known(access->size));
    set(object, "thread", number(access->thread));
    set(object, "thread_name", json_text(access->thread_name));
    set(object, "goroutine", number_if_known(access->goroutine));
    set(object, "via", json_text(access->via));
    set(object, "variable", json_text(access->variable));
    set(object, "source_line", json_text(access->source_line));
    set(object, "volatile", json_boolean(access->is_volatile));
    set(object, "global", global_object(&access->global));
    set(object, "code", line_array(access->code));
    set(object, "nearest_symbol", json_text(access->nearest_symbol));
    set(object, "stack", stack_array(&access->stack));
    set(object, "created_at", stack_array(&access->created_at));
    set(object, "created_at_sampled", json_boolean(access->created_at_sampled));
    return object;
}

static json_t *sighting_object(const struct sighting *sighting)
{
    json_t *accesses = json_array();
    for (size_t side = 0; side < ARRAY_SIZE(sighting->frames); side++) {
        json_t *access = json_object();
        set(access, "kind", json_string(access_kind_name(sighting->accesses[side].kind)));
        set(access, "variable", json_text(sighting->accesses[side].variable));
        set(access, "address", address(sighting->accesses[side].address));
        set(access, "frame", frame_object(&sighting->frames[side]));
        json_array_append_new(accesses, access);
    }
    json_t *object = json_object();
    set(object, "verdict", json_string(verdict_name(sighting->verdict)));
    set(object, "count", number(sighting->count));
    set(object, "first_seen_ns", json_integer(sighting->first_seen_ns));
    set(object, "accesses", accesses);
    return object;
}

static json_t *race_object(const struct race *race)
{
    json_t *accesses = json_array(), *sightings = json_array();
    for (size_t side = 0; side < ARRAY_SIZE(race->accesses); side++)
        json_array_append_new(accesses, access_object(&race->accesses[side]));
    vec_for_each (sighting, &race->sightings)
        json_array_append_new(sightings, sighting_object(sighting));

    json_t *other_ids = json_array();
    vec_for_each (key, &race->keys) {
        if (race_is_also_known_as(race, key))
            json_array_append_new(other_ids, race_id(key->hash));
    }

    json_t *object = json_object();
    set(object, "id", race_id(race->id));
    set(object, "other_ids", other_ids);
    set(object, "verdict", json_string(verdict_name(race->verdict)));
    set(object, "reason", json_text(race->reason));
    set(object, "kind", json_text(race_kind_name(race->kind)));
    set(object, "variable", json_text(race_variable(race)));
    set(object, "test", json_text(race_test(race, &(bool){0})));
    set(object, "count", number(race->count));
    set(object, "first_seen_ns", json_integer(race->first_seen_ns));
    set(object, "last_seen_ns", json_integer(race->last_seen_ns));
    set(object, "held_ns", json_integer(race->held_ns));
    set(object, "accesses", accesses);
    set(object, "top_frames_only", json_boolean(race->top_frames_only));
    set(object, "sightings", sightings);
    return object;
}

static json_t *occurrence_object(const struct occurrence *occurrence)
{
    json_t *object = json_object();
    set(object, "process", number(occurrence->origin));
    set(object, "verdict", json_string(verdict_name(occurrence->verdict)));
    set(object, "count", number(occurrence->count));
    set(object, "first_seen", timestamp(occurrence->first_seen_unix_ns));
    set(object, "last_seen", timestamp(occurrence->last_seen_unix_ns));
    return object;
}

static json_t *host_array(const struct digest *digest, const struct finding *finding)
{
    json_t *hosts = json_array(), *seen = json_object();
    vec_for_each (occurrence, &finding->occurrences) {
        const char *host = digest->origins.items[occurrence->origin].info.host;
        if (host && !json_object_get(seen, host)) {
            json_object_set_new_nocheck(seen, host, json_true());
            json_array_append_new(hosts, json_text(host));
        }
    }
    json_decref(seen);
    return hosts;
}

json_t *json_race(const struct digest *digest, const struct finding *finding)
{
    json_t *object = race_object(&finding->race), *occurrences = json_array();
    vec_for_each (occurrence, &finding->occurrences)
        json_array_append_new(occurrences, occurrence_object(occurrence));
    set(object, "process", number(finding->origin));
    set(object, "hosts", host_array(digest, finding));
    set(object, "occurrences", occurrences);
    return object;
}

static json_t *user_array(const struct shared_variable *shared, enum access_kind kind)
{
    json_t *array = json_array();
    vec_for_each (user, &shared->users) {
        if (user->kind == kind)
            json_array_append_new(array, frame_object(&user->frame));
    }
    return array;
}

static json_t *shared_variable_object(const struct shared_variable *shared)
{
    json_t *object = json_object();
    set(object, "variable", json_text(shared->variable));
    set(object, "address", address(shared->address));
    set(object, "more_addresses", json_boolean(shared->has_more_addresses));
    set(object, "threads", number(shared->threads));
    set(object, "writes", number(shared->writes));
    set(object, "handovers", number(shared->handovers));
    set(object, "rate", shared->rate > 0 ? json_real(shared->rate) : json_null());
    set(object, "holds", number(shared->holds));
    set(object, "holds_without_overlap", number(shared_variable_quiet_holds(shared)));
    set(object, "race", shared->race_id ? race_id(shared->race_id) : json_null());
    set(object, "writers", user_array(shared, ACCESS_WRITE));
    set(object, "readers", user_array(shared, ACCESS_READ));
    return object;
}

static json_t *info_object(const struct run_info *info)
{
    json_t *object = json_object();
    set(object, "host", json_text(info->host));
    set(object, "container", json_text(info->container));
    set(object, "pod", json_text(info->pod));
    set(object, "pod_namespace", json_text(info->pod_namespace));
    set(object, "executable", json_text(info->executable));
    set(object, "build_id", json_text(info->build_id));
    set(object, "pid", number_if_known(info->pid));
    set(object, "started", timestamp(info->started_unix_ns));
    set(object, "budget", info->budget > 0 ? json_real(info->budget) : json_null());
    set(object, "max_pause_ns", number_if_known(info->max_pause_ns));
    return object;
}

static json_t *stats_object(const struct stats *stats)
{
    json_t *object = json_object(), *dropped = json_object(), *outcomes = json_object();
#define X(name) set(object, #name, number(stats->name));
    STATS_COUNTERS(X)
#undef X
#define X(name, words) set(dropped, #name, number(stats->dropped[DROP_##name]));
    DROP_CAUSES(X)
#undef X
#define X(name) set(outcomes, #name, number(stats->outcomes[OUTCOME_##name]));
    OUTCOMES(X)
#undef X
    set(object, "cost", json_real(cost_share(stats)));
    set(object, "dropped", dropped);
    set(object, "outcomes", outcomes);
    return object;
}

static json_t *process_array(const struct digest *digest)
{
    json_t *array = json_array();
    vec_for_each (origin, &digest->origins) {
        json_t *object = info_object(&origin->info);
        set(object, "recordings", number(origin->recordings));
        set(object, "complete", json_boolean(origin->complete));
        set(object, "stats", stats_object(&origin->stats));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *recheck_side_object(const struct recheck_side *side)
{
    if (!recheck_side_is_known(side))
        return json_null();
    json_t *object = json_object();
    set(object, "kind", json_string(access_kind_name(side->kind)));
    set(object, "function", json_text(side->frame.function));
    set(object, "file", json_text(side->frame.file));
    set(object, "line", number_if_known(side->frame.line));
    set(object, "line_now", number_if_known(side->line));
    set(object, "found", json_boolean(side->is_found));
    set(object, "sites", number(side->sites));
    set(object, "runs", number(side->runs));
    set(object, "holds", number(side->holds));
    return object;
}

static json_t *recheck_array(const recheck_vec *rechecks)
{
    json_t *array = json_array();
    vec_for_each (recheck, rechecks) {
        json_t *object = json_object();
        set(object, "result", json_string(recheck_result_words(recheck_result(recheck))));
        set(object, "race", recheck->race_id ? race_id(recheck->race_id) : json_null());
        set(object, "ordered", json_boolean(recheck_is_ordered(recheck)));
        set(object, "sides",
            json_pack("[oo]", recheck_side_object(&recheck->sides[0]),
                      recheck_side_object(&recheck->sides[1])));
        json_array_append_new(array, object);
    }
    return array;
}

static json_t *left_out_object(const struct digest *digest)
{
    json_t *object = json_object();
    set(object, "in_baseline", number(digest->left_out.known));
    set(object, "filtered", number(digest->left_out.filtered));
    set(object, "recordings", number(digest->left_out.recordings));
    return object;
}

static void *allocate(size_t size)
{
    return xreallocarray(NULL, size, 1);
}

static json_t *begin_document(void)
{
    /* Otherwise a failed allocation would silently leave a value out. */
    json_set_alloc_funcs(allocate, free);
    json_t *document = json_object();
    set(document, "version", json_integer(REPORT_VERSION));
    return document;
}

json_t *json_report_head(const struct digest *digest)
{
    json_t *report = begin_document();
    struct run_info common = digest_common_info(digest);
    set(report, "complete", json_boolean(digest_is_complete(digest)));
    set(report, "run", info_object(&common));
    set(report, "races", json_array());
    set(report, "stats", stats_object(&digest->stats));
    set(report, "processes", process_array(digest));
    set(report, "left_out", left_out_object(digest));
    set(report, "shared", json_null());
    set(report, "rechecks", recheck_array(&digest->rechecks));
    bool has_race = digest_count_races(digest, VERDICT_CONFIRMED);
    set(report, "inconclusive",
        json_text(has_race ? NULL : doubt_of(&digest->stats, &digest->rechecks).cause));
    return report;
}

struct indented {
    FILE *out;
    int depth;
};

static int write_indented(const char *text, size_t size, void *context)
{
    const struct indented *indented = context;
    for (size_t i = 0; i < size; i++) {
        fputc_unlocked(text[i], indented->out);
        if (text[i] == '\n')
            fprintf(indented->out, "%*s", INDENT * indented->depth, "");
    }
    return 0;
}

static void write_value(FILE *out, const json_t *value, int depth)
{
    json_dump_callback(value, write_indented, &(struct indented){out, depth},
                       JSON_INDENT(INDENT) | JSON_ENCODE_ANY | PRECISION);
}

/* One at a time: as a tree, a fleet's races would take ten times the room of their text. */
static void write_races(FILE *out, const struct digest *digest)
{
    vec_for_each (finding, &digest->findings) {
        json_t *race = json_race(digest, finding);
        fputs(finding == digest->findings.items ? "[\n    " : ",\n    ", out);
        write_value(out, race, 2);
        json_decref(race);
    }
    fputs(digest->findings.count ? "\n  ]" : "[]", out);
}

static json_t *shared_variable_array(const shared_variable_vec *variables)
{
    json_t *array = json_array();
    vec_for_each (shared, variables)
        json_array_append_new(array, shared_variable_object(shared));
    return array;
}

struct error *json_write(FILE *out, const struct digest *digest,
                         const struct format_options *options)
{
    json_t *report = json_report_head(digest);
    if (options->shared)
        set(report, "shared", shared_variable_array(&digest->variables));
    const char *before = "{";
    for (void *member = json_object_iter(report); member;
         member = json_object_iter_next(report, member)) {
        const char *key = json_object_iter_key(member);
        fprintf(out, "%s\n  \"%s\": ", before, key);
        if (strcmp(key, "races") == 0)
            write_races(out, digest);
        else
            write_value(out, json_object_iter_value(member), 1);
        before = ",";
    }
    fputs("\n}\n", out);
    json_decref(report);
    return NULL;
}

void json_write_race_line(FILE *out, const struct run_info *info, const struct race *race)
{
    json_t *line = begin_document();
    set(line, "event", json_string("race"));
    set(line, "run", info_object(info));
    set(line, "race", race_object(race));
    json_dumpf(line, out, JSON_COMPACT | PRECISION);
    fputc('\n', out);
    json_decref(line);
}
