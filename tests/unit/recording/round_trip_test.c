/* What is written is read back, whatever happens to the end of the file. */
#include "base/intern.h"
#include "base/util.h"
#include "model/evidence.h"
#include "recording/fields.h"
#include "recording/format.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "unit/recording/sample_run.h"
#include "unit/recording/scratch.h"

#define assert_same(member) assert_int_equal(a->member, b->member)
#define assert_same_text(member) assert_ptr_equal(intern(a->member), intern(b->member))

static void assert_same_frame(const struct frame *a, const struct frame *b)
{
    assert_same_text(function);
    assert_same_text(file);
    assert_same_text(module);
    assert_same_text(build_id);
    assert_same(address);
    assert_same(module_address);
    assert_same(file_offset);
    assert_same(function_size);
    assert_same(function_offset);
    assert_same(line);
    assert_same(inlined);
}

static void assert_same_stack(const frame_vec *a, const frame_vec *b)
{
    assert_same(count);
    for (size_t i = 0; i < MIN(a->count, b->count); i++)
        assert_same_frame(&a->items[i], &b->items[i]);
}

static void assert_same_access(const struct access *a, const struct access *b)
{
    assert_same(kind);
    assert_same(address);
    assert_same(size);
    assert_same(thread);
    assert_same(goroutine);
    assert_same_text(via);
    assert_same_text(thread_name);
    assert_same_text(variable);
    assert_same_text(source_line);
    assert_same_text(global.module);
    assert_same_text(global.section);
    assert_same(global.module_address);
    assert_same(global.section_offset);
    assert_same_text(code);
    assert_same_text(nearest_symbol);
    assert_same(created_at_sampled);
    assert_same_stack(&a->stack, &b->stack);
    assert_same_stack(&a->created_at, &b->created_at);
}

static void assert_same_sighting(const struct sighting *a, const struct sighting *b)
{
    assert_same(verdict);
    assert_same(kind);
    assert_same_text(reason);
    assert_same(held_ns);
    assert_same(count);
    for (size_t side = 0; side < 2; side++) {
        assert_same_access(&a->accesses[side], &b->accesses[side]);
        assert_same_frame(&a->frames[side], &b->frames[side]);
    }
}

static void assert_same_race(const struct race *a, const struct race *b)
{
    assert_same(id);
    assert_same(kind);
    assert_same(verdict);
    assert_same_text(reason);
    assert_same(count);
    assert_same(first_seen_ns);
    assert_same(last_seen_ns);
    assert_same(held_ns);
    for (size_t side = 0; side < 2; side++)
        assert_same_access(&a->accesses[side], &b->accesses[side]);
    assert_same(sightings.count);
    for (size_t i = 0; i < a->sightings.count; i++)
        assert_same_sighting(&a->sightings.items[i], &b->sightings.items[i]);
}

static void assert_same_shared_variable(const struct shared_variable *a,
                                        const struct shared_variable *b)
{
    assert_same_text(variable);
    assert_same(address);
    assert_same(has_more_addresses);
    assert_same(threads);
    assert_same(writes);
    assert_same(handovers);
    assert_true(a->rate == b->rate);
    assert_same(holds);
    assert_same(holds_overlapped);
    assert_same(race_id);
    assert_same(verdict);
    assert_same(users.count);
    for (size_t i = 0; i < a->users.count; i++) {
        assert_same(users.items[i].kind);
        assert_same_frame(&a->users.items[i].frame, &b->users.items[i].frame);
    }
}

static void assert_holds(const char *path, const struct run *a)
{
    struct run run, *b = &run;
    assert_ok(recording_read(path, &run));
    assert_same_text(info.host);
    assert_same_text(info.container);
    assert_same_text(info.pod);
    assert_same_text(info.pod_namespace);
    assert_same_text(info.executable);
    assert_same_text(info.build_id);
    assert_same(info.pid);
    assert_same(info.started_unix_ns);
    assert_same(info.max_pause_ns);
    assert_true(a->info.budget == b->info.budget);
    assert_same(complete);
    assert_memory_equal(&a->stats, &b->stats, sizeof(a->stats));
    assert_same(races.count);
    for (size_t i = 0; i < a->races.count; i++)
        assert_same_race(&a->races.items[i], &b->races.items[i]);
    assert_same(variables.count);
    for (size_t i = 0; i < a->variables.count; i++)
        assert_same_shared_variable(&a->variables.items[i], &b->variables.items[i]);
    run_free(&run);
}

static void write_run(const char *path, const struct run *run)
{
    struct recording_writer *writer;
    assert_ok(recording_create(path, &run->info, &writer));
    assert_ok(recording_write_progress(writer, &run->races, &run->stats));
    assert_ok(recording_write_shared_variables(writer, &run->variables));
    assert_ok(recording_finish(writer));
}

static void opens_a_recording_of_every_version(void **state)
{
    (void)state;
    struct run run = sample_run();
    for (int version = 1; version <= RECORDING_VERSION; version++) {
        AUTO_FREE char *path = xasprintf("tests/unit/recording/version%d.data", version);
        assert_holds(path, &run);
    }
    races_free(&run.races);
}

/* Two parts with one id. Like sample_run(), it may not change. */
static struct run run_with_parts(void)
{
    struct run run = {.info.pid = 1, .complete = true};
    for (uint32_t part = 0; part < 2; part++) {
        struct race race = sample_native_race();
        race.part = part;
        race.accesses[1].is_volatile = true;
        for (enum key_kind kind = 0; kind < KEY_KIND_COUNT; kind++)
            identity_add(&race.keys, kind, 100 + kind);
        race.pending = xcalloc(1, sizeof(*race.pending));
        race.pending->sides[0].evidence = (struct evidence){
            ACCESS_WRITE, ORIGIN_SOURCE, ATOMICITY_PLAIN, .promise = PROMISE_READ};
        struct pending_side *held = &race.pending->sides[1];
        *held = (struct pending_side){
            .evidence = {ACCESS_READ, ORIGIN_MAYBE_MADE_UP, .doubt = "why", .lacks_files = true,
                         .may_be_first = true},
            .build_id = "5f2c9a01",
            .facts = {.instruction = 0x1000 + part,
                      .offset = -8,
                      .effect = 0x1010,
                      .may_fault = true},
            .function.address = 0x1000,
        };
        for (uint8_t byte = 0; byte < 3; byte++)
            vec_push(&held->function.bytes, byte);
        vec_push(&run.races, race);
    }
    return run;
}

static void assert_same_pending(const struct pending_side *a, const struct pending_side *b)
{
    assert_same(evidence.kind);
    assert_same(evidence.origin);
    assert_same(evidence.atomicity);
    assert_same(evidence.promise);
    assert_same(evidence.may_be_first);
    assert_same(evidence.lacks_files);
    assert_same_text(evidence.doubt);
    assert_same_text(build_id);
    assert_same(facts.instruction);
    assert_same(facts.offset);
    assert_same(facts.effect);
    assert_same(facts.may_fault);
    assert_same(function.address);
    assert_same(function.bytes.count);
    for (size_t i = 0; i < a->function.bytes.count; i++)
        assert_same(function.bytes.items[i]);
}

static void assert_holds_parts(const char *path)
{
    struct run expected = run_with_parts(), run;
    assert_holds(path, &expected);
    assert_ok(recording_read(path, &run));
    for (size_t i = 0; i < expected.races.count; i++) {
        const struct race *a = &expected.races.items[i], *b = &run.races.items[i];
        assert_same(accesses[1].is_volatile);
        assert_same(keys.count);
        for (size_t key = 0; key < a->keys.count; key++)
            assert_same(keys.items[key].hash);
        for (int side = 0; side < 2; side++)
            assert_same_pending(&a->pending->sides[side], &b->pending->sides[side]);
    }
    run_free(&expected);
    run_free(&run);
}

static void keeps_each_parts_keys_and_evidence(void **state)
{
    (void)state;
    struct run run = run_with_parts();
    write_run("run", &run);
    assert_holds_parts("run");
    run_free(&run);
}

static void opens_parts_as_they_were_first_written(void **state)
{
    (void)state;
    assert_holds_parts("tests/unit/recording/version1-parts.data");
}

static uint64_t any_number(uint64_t *seed)
{
    uint64_t bits = random_next(seed);
    return bits % 8 ? bits >> random_next(seed) % 64 : 0;
}

static const char *any_text(uint64_t *seed)
{
    char text[40] = {0};
    size_t length = random_next(seed) % sizeof(text);
    for (size_t i = 0; i < length; i++)
        text[i] = random_next(seed);
    return length % 5 == 1 ? NULL : intern(text);
}

static struct frame any_frame(uint64_t *seed)
{
    struct frame frame = sample_frame(any_text(seed), "a.c", any_number(seed));
    frame.address = any_number(seed);
    frame.file_offset = any_number(seed);
    frame.function_size = any_number(seed);
    frame.inlined = frame.address & 1;
    return frame;
}

static void keeps_the_container_and_the_shared_variables(void **state)
{
    (void)state;
    uint64_t seed = 5;
    struct run run = sample_run();
    run.info.container = "c0ffee";
    run.info.pod = "shop-0";
    run.info.pod_namespace = "staging";
    run.info.build_id = "5f2c9a01";
    for (int i = 0; i < MOST_SHARED_VARIABLES; i++) {
        struct shared_variable shared = {
            .variable = any_text(&seed), .rate = i / 4.0, .verdict = i % 2};
        uint64_t *numbers[] = {&shared.address, &shared.writes,           &shared.handovers,
                               &shared.holds,   &shared.holds_overlapped, &shared.race_id};
        for (size_t n = 0; n < ARRAY_SIZE(numbers); n++)
            *numbers[n] = any_number(&seed);
        shared.has_more_addresses = i % 3;
        shared.threads = any_number(&seed);
        for (int user = 0; user < i % MOST_ACCESSORS; user++)
            vec_push(&shared.users, (struct accessor){any_frame(&seed), user < 2});
        vec_push(&run.variables, shared);
    }
    write_run("run", &run);
    assert_holds("run", &run);
    run_free(&run);
}

static void change_race(struct recording_writer *writer, struct race *race, uint64_t *seed)
{
    struct sighting *sighting = vec_last(&race->sightings);
    switch (random_next(seed) % 7) {
    case 0:
        vec_push(&race->accesses[1].created_at, any_frame(seed));
        race->reason = sighting->reason = any_text(seed);
        race->accesses[0].thread_name = any_text(seed);
        race->accesses[0].source_line = any_text(seed);
        race->accesses[1].variable = any_text(seed);
        race->accesses[1].code = any_text(seed);
        race->accesses[1].nearest_symbol = any_text(seed);
        race->accesses[1].global =
            (struct global){"/shop", any_text(seed), any_number(seed), any_number(seed)};
        sighting->accesses[1] = access_without_stacks(&race->accesses[1]);
        sighting->held_ns = any_number(seed);
        assert_ok(recording_write_race(writer, race));
        break;
    case 1:
        if (race->sightings.count < RACE_MAX_SIGHTINGS)
            vec_push(&race->sightings, (struct sighting){.frames[1] = any_frame(seed)});
        break;
    case 2:
        race->verdict = VERDICT_CONFIRMED;
        break;
    case 3:
        race->kind = random_next(seed) % RACE_KIND_COUNT;
        break;
    case 4:
        sighting->verdict = VERDICT_CONFIRMED;
        break;
    case 5:
        sighting->kind = race_kind_worse(sighting->kind, random_next(seed) % RACE_KIND_COUNT);
        break;
    default:
        race->count = any_number(seed);
        race->last_seen_ns = any_number(seed);
        race->sightings.items[random_next(seed) % race->sightings.count].count = any_number(seed);
    }
}

static void every_call_is_on_disk_when_it_returns(void **state)
{
    (void)state;
    uint64_t seed = 7;
    struct run run = sample_run();
    run.complete = false;
    struct recording_writer *writer;
    assert_ok(recording_create("run", &run.info, &writer));
    for (int second = 0; second < 150; second++) {
        if (second % 20 == 0) {
            vec_push(&run.races, sample_native_race());
            vec_last(&run.races)->id = random_next(&seed);
        }
#define X(name) run.stats.name = random_next(&seed) % 2 ? any_number(&seed) : run.stats.name;
        STATS_COUNTERS(X)
#undef X
        run.stats.dropped[second % DROP_CAUSE_COUNT] = any_number(&seed);
        run.stats.outcomes[second % OUTCOME_COUNT] = any_number(&seed);
        stats_note_unsampled(&run.stats, second % 7 ? "libc.so.6" : "libm.so.6");
        if (second % 20)
            change_race(writer, &run.races.items[random_next(&seed) % run.races.count], &seed);
        assert_ok(recording_write_progress(writer, &run.races, &run.stats));
        assert_holds("run", &run);
    }
    assert_ok(recording_finish(writer));
    run.complete = true;
    assert_holds("run", &run);
    races_free(&run.races);
}

static void a_cut_at_any_byte_keeps_what_came_before(void **state)
{
    (void)state;
    struct run run = sample_run();
    struct recording_writer *writer;
    size_t race_ends[2];
    assert_ok(recording_create("run", &run.info, &writer));
    for (size_t i = 0; i < ARRAY_SIZE(race_ends); i++) {
        assert_ok(recording_write_race(writer, &run.races.items[i]));
        race_ends[i] = status_of("run").st_size;
    }
    assert_ok(recording_finish(writer));

    uint8_t bytes[4096];
    size_t size = read_file("run", bytes, sizeof(bytes));
    for (size_t cut = 1; cut < size; cut++) {
        struct run part;
        write_file("cut", bytes, cut);
        assert_ok(recording_read("cut", &part));
        assert_false(part.complete);
        assert_in_range(part.races.count, (cut >= race_ends[0]) + (cut >= race_ends[1]), 2);
        for (size_t i = 0; i < part.races.count; i++)
            assert_same_race(&part.races.items[i], &run.races.items[i]);
        races_free(&part.races);
    }
    races_free(&run.races);
}

static void a_flipped_bit_never_changes_a_race(void **state)
{
    (void)state;
    struct run run = sample_run();
    write_run("run", &run);
    uint8_t bytes[4096];
    size_t size = read_file("run", bytes, sizeof(bytes)), noticed = 0;
    for (size_t at = 0; at < size; at++) {
        bytes[at] ^= 1 << at % 8;
        write_file("damaged", bytes, size);
        bytes[at] ^= 1 << at % 8;

        struct run part;
        struct error *error = recording_read("damaged", &part);
        noticed += error || !part.complete;
        for (size_t i = 0; i < part.races.count; i++)
            assert_same_race(&part.races.items[i], &run.races.items[i]);
        races_free(&part.races);
        error_free(error);
    }
    assert_true(noticed > size * 9 / 10); /* the rest is deflate's padding */
    races_free(&run.races);
}

static void the_largest_race_fits_in_a_record(void **state)
{
    (void)state;
    static char name[2 * FIELD_MAX_TEXT];
    memset(name, 'x', sizeof(name) - 1);
    struct frame frame = {.function = name, .file = name, .module = name, .build_id = name};
    struct run run = sample_run(), read;
    struct race *race = &run.races.items[0];
    for (size_t i = 0; i < 2 * STACK_MAX_FRAMES; i++) {
        vec_push(&race->accesses[i % 2].stack, frame);
        vec_push(&race->accesses[i % 2].created_at, frame);
        vec_push(&race->sightings, (struct sighting){.frames = {frame, frame}});
    }
    write_run("run", &run);

    assert_ok(recording_read("run", &read));
    assert_true(read.complete);
    const frame_vec *stack = &read.races.items[0].accesses[0].stack;
    assert_int_equal(stack->count, STACK_MAX_FRAMES);
    assert_int_equal(strlen(vec_last(stack)->function), FIELD_MAX_TEXT);
    races_free(&run.races);
    races_free(&read.races);
}

static void a_second_of_progress_is_small(void **state)
{
    (void)state;
    enum {
        SECONDS = 3600
    };
    uint64_t seed = 3;
    struct run run = sample_run();
    struct recording_writer *writer;
    assert_ok(recording_create("run", &run.info, &writer));
    uint64_t *busy[] = {
        &run.stats.elapsed_ns,    &run.stats.target_cpu_ns, &run.stats.budget_ns,
        &run.stats.cost_traps_ns, &run.stats.cost_holds_ns, &run.stats.cost_own_ns,
    };
    for (int second = 0; second < SECONDS; second++) {
        for (size_t i = 0; i < ARRAY_SIZE(busy); i++)
            *busy[i] += random_next(&seed) % SECOND;
        run.stats.holds += 20;
        run.races.items[1].count++;
        run.races.items[1].sightings.items[1].count++;
        assert_ok(recording_write_progress(writer, &run.races, &run.stats));
    }
    assert_ok(recording_finish(writer));
    assert_in_range(status_of("run").st_size / SECONDS, 1, 100);
    assert_holds("run", &run);
    races_free(&run.races);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(opens_a_recording_of_every_version),
        cmocka_unit_test(opens_parts_as_they_were_first_written),
        scratch_test(keeps_each_parts_keys_and_evidence),
        scratch_test(keeps_the_container_and_the_shared_variables),
        scratch_test(every_call_is_on_disk_when_it_returns),
        scratch_test(a_cut_at_any_byte_keeps_what_came_before),
        scratch_test(a_flipped_bit_never_changes_a_race),
        scratch_test(the_largest_race_fits_in_a_record),
        scratch_test(a_second_of_progress_is_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
