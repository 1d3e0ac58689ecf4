/* Every key is always present, and null when its value is unknown. */
#include "report/json.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/util.h"
#include "report/figures.h"

/* Changes only when a key is removed or redefined. */
#define REPORT_VERSION 1

#define set json_object_set_new

static json_t *text(const char *untrusted)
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

static json_t *timestamp(int64_t unix_ns)
{
    time_t seconds = unix_ns / SECOND;
    struct tm utc;
    char formatted[32];
    if (!unix_ns || !gmtime_r(&seconds, &utc) ||
        !strftime(formatted, sizeof(formatted), "%FT%TZ", &utc))
        return json_null();
    return json_string(formatted);
}

static json_t *frame_object(const struct frame *frame)
{
    json_t *object = json_object();
    set(object, "function", text(frame->function));
    set(object, "file", text(frame->file));
    set(object, "line", number_if_known(frame->line));
    set(object, "module", text(frame->module));
    set(object, "build_id", text(frame->build_id));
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

static json_t *access_object(const struct access *access)
{
    json_t *object = json_object();
    set(object, "kind", json_string(access_kind_name(access->kind)));
    set(object, "address", address(access->address));
    set(object, "size", number_if_known(access->size));
    set(object, "thread", number(access->thread));
    set(object, "thread_name", text(access->thread_name));
    set(object, "goroutine", number_if_known(access->goroutine));
    set(object, "via", text(access->via));
    set(object, "variable", text(access->variable));
    set(object, "source_line", text(access->source_line));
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
        set(access, "variable", text(sighting->accesses[side].variable));
        set(access, "frame", frame_object(&sighting->frames[side]));
        json_array_append_new(accesses, access);
    }
    json_t *object = json_object();
    set(object, "verdict", json_string(verdict_name(sighting->verdict)));
    set(object, "count", number(sighting->count));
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

    json_t *object = json_object();
    set(object, "id", json_sprintf("%016" PRIx64, race->id));
    set(object, "verdict", json_string(verdict_name(race->verdict)));
    set(object, "reason", text(race->reason));
    set(object, "kind", text(race_kind_name(race->kind)));
    set(object, "variable", text(race_variable(race)));
    set(object, "count", number(race->count));
    set(object, "first_seen_ns", json_integer(race->first_seen_ns));
    set(object, "last_seen_ns", json_integer(race->last_seen_ns));
    set(object, "held_ns", json_integer(race->held_ns));
    set(object, "accesses", accesses);
    set(object, "top_frames_only", json_boolean(race->top_frames_only));
    set(object, "sightings", sightings);
    return object;
}

static json_t *race_array(const race_vec *races)
{
    json_t *array = json_array();
    AUTO_FREE const struct race **order = races_in_order(races);
    for (size_t i = 0; i < races->count; i++)
        json_array_append_new(array, race_object(order[i]));
    return array;
}

static json_t *info_object(const struct run_info *info)
{
    json_t *object = json_object();
    set(object, "host", text(info->host));
    set(object, "executable", text(info->executable));
    set(object, "pid", number_if_known(info->pid));
    set(object, "started", timestamp(info->started_unix_ns));
    set(object, "budget", info->budget > 0 ? json_real(info->budget) : json_null());
    set(object, "max_pause_ns", number_if_known(info->max_pause_ns));
    return object;
}

static json_t *stats_object(const struct stats *stats)
{
    json_t *object = json_object(), *dropped = json_object();
#define X(name) set(object, #name, number(stats->name));
    STATS_COUNTERS(X)
#undef X
#define X(name, words) set(dropped, #name, number(stats->dropped[DROP_##name]));
    DROP_CAUSES(X)
#undef X
    set(object, "cost", json_real(cost_share(stats)));
    set(object, "dropped", dropped);
    return object;
}

static void *allocate(size_t size)
{
    return xreallocarray(NULL, size, 1);
}

void json_write_run(FILE *out, const struct run *run)
{
    /* Otherwise a failed allocation would silently leave a value out. */
    json_set_alloc_funcs(allocate, free);

    json_t *report = json_object();
    set(report, "version", json_integer(REPORT_VERSION));
    set(report, "complete", json_boolean(run->complete));
    set(report, "run", info_object(&run->info));
    set(report, "races", race_array(&run->races));
    set(report, "stats", stats_object(&run->stats));
    json_dumpf(report, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    fputc('\n', out);
    json_decref(report);
}
