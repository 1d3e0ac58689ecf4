#include "recording/codec.h"

#include "base/util.h"

/* The budget is stored in parts per trillion, rounded. */
#define BUDGET_SCALE 1e12

static const char *const drop_keys[] = {
#define X(name, words) [DROP_##name] = #name,
    DROP_CAUSES(X)
#undef X
};

static const char *const outcome_keys[] = {
#define X(name) [OUTCOME_##name] = #name,
    OUTCOMES(X)
#undef X
};

void encode_run_info(byte_vec *out, const struct run_info *info)
{
    field_put_text(out, "host", info->host);
    field_put_text(out, "container", info->container);
    field_put_text(out, "pod", info->pod);
    field_put_text(out, "pod_namespace", info->pod_namespace);
    field_put_text(out, "executable", info->executable);
    field_put_text(out, "build_id", info->build_id);
    field_put_number(out, "pid", info->pid);
    field_put_number(out, "started_unix_ns", info->started_unix_ns);
    field_put_number(out, "budget", (info->budget + 0.5 / BUDGET_SCALE) * BUDGET_SCALE);
    field_put_number(out, "max_pause_ns", info->max_pause_ns);
}

void decode_run_info(struct fields fields, struct run_info *info)
{
    *info = (struct run_info){
        .host = field_text(fields, "host"),
        .container = field_text(fields, "container"),
        .pod = field_text(fields, "pod"),
        .pod_namespace = field_text(fields, "pod_namespace"),
        .executable = field_text(fields, "executable"),
        .build_id = field_text(fields, "build_id"),
        .pid = field_number(fields, "pid"),
        .started_unix_ns = field_number(fields, "started_unix_ns"),
        .budget = field_number(fields, "budget") / BUDGET_SCALE,
        .max_pause_ns = field_number(fields, "max_pause_ns"),
    };
}

void encode_frame(byte_vec *out, const char *key, const struct frame *frame)
{
    size_t group = field_begin_group(out, key);
    field_put_text(out, "function", frame->function);
    field_put_text(out, "signature", frame->signature);
    field_put_text(out, "file", frame->file);
    field_put_text(out, "module", frame->module);
    field_put_text(out, "build_id", frame->build_id);
    field_put_number(out, "address", frame->address);
    field_put_number(out, "module_address", frame->module_address);
    field_put_number(out, "file_offset", frame->file_offset);
    field_put_number(out, "function_size", frame->function_size);
    field_put_number(out, "function_offset", frame->function_offset);
    field_put_number(out, "line", frame->line);
    field_put_number(out, "inlined", frame->inlined);
    field_end_group(out, group);
}

struct frame decode_frame(struct fields fields)
{
    return (struct frame){
        .function = field_text(fields, "function"),
        .signature = field_text(fields, "signature"),
        .file = field_text(fields, "file"),
        .module = field_text(fields, "module"),
        .build_id = field_text(fields, "build_id"),
        .address = field_number(fields, "address"),
        .module_address = field_number(fields, "module_address"),
        .file_offset = field_number(fields, "file_offset"),
        .function_size = field_number(fields, "function_size"),
        .function_offset = field_number(fields, "function_offset"),
        .line = field_number(fields, "line"),
        .inlined = field_number(fields, "inlined"),
    };
}

static void encode_stack(byte_vec *out, const char *key, const frame_vec *stack)
{
    for (size_t i = 0; i < MIN(stack->count, STACK_MAX_FRAMES); i++)
        encode_frame(out, key, &stack->items[i]);
}

static frame_vec decode_stack(struct fields fields, const char *key)
{
    frame_vec stack = {0};
    struct fields frame;
    while (stack.count < STACK_MAX_FRAMES && field_next(&fields, key, &frame))
        vec_push(&stack, decode_frame(frame));
    return stack;
}

static void encode_verdict(byte_vec *out, enum verdict verdict)
{
    field_put_number(out, "confirmed", verdict == VERDICT_CONFIRMED);
}

static enum verdict decode_verdict(struct fields fields)
{
    return field_number(fields, "confirmed") ? VERDICT_CONFIRMED : VERDICT_POSSIBLE;
}

static void encode_global(byte_vec *out, const struct global *global)
{
    size_t group = field_begin_group(out, "global");
    field_put_text(out, "module", global->module);
    field_put_text(out, "section", global->section);
    field_put_number(out, "module_address", global->module_address);
    field_put_number(out, "section_offset", global->section_offset);
    field_end_group(out, group);
}

static struct global decode_global(struct fields fields)
{
    return (struct global){
        .module = field_text(fields, "module"),
        .section = field_text(fields, "section"),
        .module_address = field_number(fields, "module_address"),
        .section_offset = field_number(fields, "section_offset"),
    };
}

static void encode_access(byte_vec *out, const struct access *access)
{
    field_put_number(out, "write", access->kind == ACCESS_WRITE);
    field_put_number(out, "address", access->address);
    field_put_number(out, "size", access->size);
    field_put_number(out, "thread", access->thread);
    field_put_number(out, "goroutine", access->goroutine);
    field_put_text(out, "via", access->via);
    field_put_text(out, "thread_name", access->thread_name);
    field_put_text(out, "variable", access->variable);
    field_put_text(out, "latest_test", access->latest_test);
    field_put_text(out, "source_line", access->source_line);
    if (access->is_volatile)
        field_put_number(out, "volatile", true);
    if (access->global.module)
        encode_global(out, &access->global);
    field_put_text(out, "code", access->code);
    field_put_text(out, "nearest_symbol", access->nearest_symbol);
    field_put_number(out, "created_at_sampled", access->created_at_sampled);
    encode_stack(out, "stack", &access->stack);
    encode_stack(out, "created_at", &access->created_at);
}

static struct access decode_access(struct fields fields)
{
    return (struct access){
        .kind = field_number(fields, "write") ? ACCESS_WRITE : ACCESS_READ,
        .address = field_number(fields, "address"),
        .size = field_number(fields, "size"),
        .thread = field_number(fields, "thread"),
        .goroutine = field_number(fields, "goroutine"),
        .via = field_text(fields, "via"),
        .thread_name = field_text(fields, "thread_name"),
        .latest_test = field_text(fields, "latest_test"),
        .variable = field_text(fields, "variable"),
        .source_line = field_text(fields, "source_line"),
        .is_volatile = field_number(fields, "volatile"),
        .global = decode_global(field_group(fields, "global")),
        .code = field_text(fields, "code"),
        .nearest_symbol = field_text(fields, "nearest_symbol"),
        .created_at_sampled = field_number(fields, "created_at_sampled"),
        .stack = decode_stack(fields, "stack"),
        .created_at = decode_stack(fields, "created_at"),
    };
}

static void encode_sighting(byte_vec *out, const struct sighting *sighting)
{
    size_t group = field_begin_group(out, "sighting");
    encode_verdict(out, sighting->verdict);
    field_put_text(out, "kind", race_kind_name(sighting->kind));
    field_put_text(out, "reason", sighting->reason);
    field_put_number(out, "held_ns", sighting->held_ns);
    field_put_number(out, "count", sighting->count);
    field_put_number(out, "first_seen_ns", sighting->first_seen_ns);
    for (size_t i = 0; i < ARRAY_SIZE(side_keys); i++) {
        size_t side = field_begin_group(out, side_keys[i]);
        encode_access(out, &sighting->accesses[i]);
        encode_frame(out, "frame", &sighting->frames[i]);
        field_end_group(out, side);
    }
    field_end_group(out, group);
}

static struct sighting decode_sighting(struct fields fields, const struct race *race)
{
    struct sighting sighting = {
        .verdict = decode_verdict(fields),
        .kind = race_kind_named(field_text(fields, "kind")),
        .reason = field_text(fields, "reason"),
        .held_ns = field_number(fields, "held_ns"),
        .count = field_number(fields, "count"),
        .first_seen_ns = field_number_or(fields, "first_seen_ns", race->first_seen_ns),
    };
    for (size_t i = 0; i < ARRAY_SIZE(side_keys); i++) {
        struct fields side = field_group(fields, side_keys[i]);
        struct access access = decode_access(side);
        sighting.accesses[i] = access_without_stacks(&access);
        access_free(&access);
        sighting.frames[i] = decode_frame(field_group(side, "frame"));
    }
    return sighting;
}

static const char *const key_names[KEY_KIND_COUNT] = {
    [KEY_WRITER] = "writer", [KEY_OBJECT] = "object",   [KEY_GLOBAL] = "global",
    [KEY_LINK] = "link",     [KEY_ADDRESS] = "address", [KEY_FILE] = "file",
    [KEY_WHOLE] = "whole",   [KEY_PAIR] = "pair",       [KEY_ID] = "id",
};

static void encode_keys(byte_vec *out, const key_vec *keys)
{
    size_t group = field_begin_group(out, "keys");
    vec_for_each (key, keys)
        field_put_number(out, key_names[key->kind], key->hash);
    field_end_group(out, group);
}

static key_vec decode_keys(struct fields fields)
{
    key_vec keys = {0};
    for (enum key_kind kind = 0; kind < KEY_KIND_COUNT; kind++) {
        for (struct fields rest = fields, hash; field_next(&rest, key_names[kind], &hash);)
            identity_add(&keys, kind, field_as_number(hash));
    }
    return keys;
}

void encode_race(byte_vec *out, size_t index, const struct race *race)
{
    field_put_number(out, "index", index);
    field_put_number(out, "id", race->id);
    encode_verdict(out, race->verdict);
    field_put_text(out, "kind", race_kind_name(race->kind));
    field_put_text(out, "reason", race->reason);
    field_put_number(out, "count", race->count);
    field_put_number(out, "first_seen_ns", race->first_seen_ns);
    field_put_number(out, "last_seen_ns", race->last_seen_ns);
    field_put_number(out, "held_ns", race->held_ns);
    for (size_t i = 0; i < ARRAY_SIZE(side_keys); i++) {
        size_t side = field_begin_group(out, side_keys[i]);
        encode_access(out, &race->accesses[i]);
        field_end_group(out, side);
    }
    for (size_t i = 0; i < MIN(race->sightings.count, RACE_MAX_SIGHTINGS); i++)
        encode_sighting(out, &race->sightings.items[i]);
    encode_keys(out, &race->keys);
    encode_pending(out, race->pending);
}

bool decode_race(struct fields fields, race_vec *races)
{
    uint64_t index = field_number_or(fields, "index", UINT64_MAX);
    if (index > races->count)
        return false;
    if (index == races->count)
        vec_push(races, (struct race){0});

    struct race *race = &races->items[index];
    race_free(race);
    *race = (struct race){
        .id = field_number(fields, "id"),
        .verdict = decode_verdict(fields),
        .kind = race_kind_named(field_text(fields, "kind")),
        .reason = field_text(fields, "reason"),
        .count = field_number(fields, "count"),
        .first_seen_ns = field_number(fields, "first_seen_ns"),
        .last_seen_ns = field_number(fields, "last_seen_ns"),
        .held_ns = field_number(fields, "held_ns"),
        .keys = decode_keys(field_group(fields, "keys")),
        .pending = decode_pending(fields),
    };
    for (size_t i = 0; i < ARRAY_SIZE(side_keys); i++)
        race->accesses[i] = decode_access(field_group(fields, side_keys[i]));
    struct fields sighting;
    while (race->sightings.count < RACE_MAX_SIGHTINGS && field_next(&fields, "sighting", &sighting))
        vec_push(&race->sightings, decode_sighting(sighting, race));
    return true;
}

static void put_if_changed(byte_vec *out, const char *key, uint64_t before, uint64_t now)
{
    if (now != before)
        field_put_number(out, key, now);
}

void encode_stats(byte_vec *out, const struct stats *before, const struct stats *now)
{
    size_t group = field_begin_group(out, "stats");
#define X(name) put_if_changed(out, #name, before->name, now->name);
    STATS_COUNTERS(X)
#undef X
    field_end_group(out, group);

    group = field_begin_group(out, "dropped");
    for (size_t i = 0; i < DROP_CAUSE_COUNT; i++)
        put_if_changed(out, drop_keys[i], before->dropped[i], now->dropped[i]);
    field_end_group(out, group);

    group = field_begin_group(out, "outcomes");
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        put_if_changed(out, outcome_keys[i], before->outcomes[i], now->outcomes[i]);
    field_end_group(out, group);

    if (now->unsampled != before->unsampled)
        field_put_text(out, "unsampled", now->unsampled);
}

static void decode_stats(struct fields fields, struct stats *stats)
{
    struct fields counters = field_group(fields, "stats");
#define X(name) stats->name = field_number_or(counters, #name, stats->name);
    STATS_COUNTERS(X)
#undef X

    struct fields dropped = field_group(fields, "dropped");
    for (size_t i = 0; i < DROP_CAUSE_COUNT; i++)
        stats->dropped[i] = field_number_or(dropped, drop_keys[i], stats->dropped[i]);

    struct fields outcomes = field_group(fields, "outcomes");
    for (size_t i = 0; i < OUTCOME_COUNT; i++)
        stats->outcomes[i] = field_number_or(outcomes, outcome_keys[i], stats->outcomes[i]);
    stats->unsampled = field_text(fields, "unsampled") ?: stats->unsampled;
}

struct tally race_tally(const struct race *race)
{
    struct tally tally = {.count = race->count, .last_seen_ns = race->last_seen_ns};
    for (size_t i = 0; i < MIN(race->sightings.count, RACE_MAX_SIGHTINGS); i++)
        tally.sightings[i] = race->sightings.items[i].count;
    return tally;
}

void encode_tally(byte_vec *out, size_t index, const struct tally *before, const struct tally *now)
{
    if (memcmp(before, now, sizeof(*now)) == 0)
        return;
    size_t group = field_begin_group(out, "race");
    field_put_number(out, "index", index);
    put_if_changed(out, "count", before->count, now->count);
    put_if_changed(out, "last_seen_ns", before->last_seen_ns, now->last_seen_ns);
    for (size_t i = 0; i < RACE_MAX_SIGHTINGS; i++) {
        if (now->sightings[i] == before->sightings[i])
            continue;
        size_t sighting = field_begin_group(out, "sighting");
        field_put_number(out, "index", i);
        field_put_number(out, "count", now->sightings[i]);
        field_end_group(out, sighting);
    }
    field_end_group(out, group);
}

static void decode_tally(struct fields fields, struct race *race)
{
    race->count = field_number_or(fields, "count", race->count);
    race->last_seen_ns = field_number_or(fields, "last_seen_ns", race->last_seen_ns);
    struct fields sighting;
    while (field_next(&fields, "sighting", &sighting)) {
        uint64_t index = field_number(sighting, "index");
        if (index < race->sightings.count)
            race->sightings.items[index].count = field_number(sighting, "count");
    }
}

void decode_progress(struct fields fields, struct run *run)
{
    decode_stats(fields, &run->stats);
    struct fields tally;
    while (field_next(&fields, "race", &tally)) {
        uint64_t index = field_number(tally, "index");
        if (index < run->races.count)
            decode_tally(tally, &run->races.items[index]);
    }
}
