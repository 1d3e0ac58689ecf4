#include "analysis/race_table.h"

#include "analysis/race_keys.h"
#include "base/intern.h"
#include "base/util.h"
#include "model/digest.h"
#include "model/selector.h"
#include "unit/unit.h"

static struct access access_at(enum access_kind kind, const char *function, uint32_t line)
{
    struct access access = {.kind = kind, .address = identity_hash(function)};
    vec_push(&access.stack, (struct frame){
                                .function = intern(function),
                                .file = intern("main.c"),
                                .module = intern("/bin/server"),
                                .module_address = 0x1000 + line,
                                .line = line,
                            });
    return access;
}

static struct access write_at(const char *function, uint32_t line)
{
    return access_at(ACCESS_WRITE, function, line);
}

static struct access read_at(const char *function, uint32_t line)
{
    return access_at(ACCESS_READ, function, line);
}

static struct access stripped_write(const char *module, uint64_t function, uint32_t offset)
{
    struct access access = {.kind = ACCESS_WRITE};
    vec_push(&access.stack, (struct frame){.module = intern(module),
                                           .module_address = function + offset,
                                           .function_offset = offset});
    return access;
}

static key_vec keys_of(const struct access accesses[2])
{
    return race_keys_of(accesses, (struct key_clues[2]){0});
}

static uint64_t id_of(struct access a, struct access b)
{
    key_vec keys = keys_of((struct access[]){a, b});
    uint64_t id = identity_id(&keys);
    vec_free(&keys);
    access_free(&a);
    access_free(&b);
    return id;
}

/* People keep ids in suppressions and bug reports, so this must hold from release to release. */
static void ids_do_not_change(void **state)
{
    (void)state;
    assert_int_equal(id_of(write_at("main.set", 1), read_at("main.get", 2)), 0x5ad3f9604fb0c167);
    assert_int_equal(id_of(write_at("main.set", 1), write_at("main.reset", 2)), 0x9363fd258a38e57e);
}

static struct access moved(struct access access, uint64_t *seed)
{
    struct frame *frame = access.stack.items;
    frame->line = random_next(seed);
    frame->address = random_next(seed);
    frame->module_address = random_next(seed);
    frame->function_offset = random_next(seed);
    frame->inlined = random_next(seed) % 2;
    frame->file = frame->module = frame->build_id = intern("/elsewhere");
    access.address = random_next(seed);
    access.thread = access.goroutine = random_next(seed);
    vec_push(&access.stack, (struct frame){.function = intern("main.another_caller")});
    return access;
}

static void an_id_outlasts_moved_lines_addresses_and_sides(void **state)
{
    (void)state;
    uint64_t seed = 1, id = id_of(write_at("a", 1), write_at("b", 2));
    for (int round = 0; round < 100; round++) {
        struct access a = moved(write_at("a", 1), &seed), b = moved(write_at("b", 2), &seed);
        assert_int_equal(round % 2 ? id_of(a, b) : id_of(b, a), id);
    }
}

static void one_writer_is_one_race_whoever_reads(void **state)
{
    (void)state;
    uint64_t id = id_of(write_at("set", 1), read_at("get", 2));
    assert_int_equal(id_of(read_at("print", 3), write_at("set", 4)), id);
    assert_int_equal(id_of(write_at("set", 1), write_at("set", 4)), id);
    assert_int_not_equal(id_of(read_at("set", 1), write_at("get", 2)), id);
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void different_writers_have_different_ids(void **state)
{
    (void)state;
    VEC(uint64_t) ids = {0};
    for (int i = 0; i < 100; i++) {
        for (int j = i; j < 100; j++) {
            AUTO_FREE char *a = xasprintf("main.func%d", i), *b = xasprintf("main.func%d", j);
            vec_push(&ids, id_of(write_at(a, 1), write_at(b, 1)));
        }
    }
    vec_sort(&ids, compare_ids);
    for (size_t i = 1; i < ids.count; i++)
        assert_int_not_equal(ids.items[i - 1], ids.items[i]);
    vec_free(&ids);
}

static void stripped_code_is_known_by_its_file_and_function(void **state)
{
    (void)state;
    uint64_t id = id_of(stripped_write("/bin/a", 0x100, 4), read_at("get", 1));
    assert_int_equal(id_of(stripped_write("/usr/bin/a", 0x100, 9), read_at("get", 1)), id);
    assert_int_not_equal(id_of(stripped_write("/bin/a", 0x200, 4), read_at("get", 1)), id);
    assert_int_not_equal(id_of(stripped_write("/bin/b", 0x100, 4), read_at("get", 1)), id);
    assert_int_not_equal(id_of(stripped_write(NULL, 0x100, 4), read_at("get", 1)), id);
}

/* Returns whether it was news. */
static bool add(race_vec *races, struct access a, struct access b, enum verdict verdict,
                int64_t time_ns)
{
    struct overlap overlap = {
        .accesses = {a, b},
        .judgement = {.verdict = verdict, .reason = verdict == VERDICT_POSSIBLE ? "why" : NULL},
        .time_ns = time_ns,
        .held_ns = time_ns / 10,
    };
    overlap.keys = keys_of(overlap.accesses);
    uint64_t id = identity_id(&overlap.keys);
    enum news news;
    assert_int_equal(race_table_add(races, &overlap, &news)->id, id);
    return news == NEWS_RACE;
}

static void a_race_is_news_once_and_then_counted(void **state)
{
    (void)state;
    race_vec races = {0};
    assert_true(add(&races, read_at("get", 1), write_at("set", 2), VERDICT_CONFIRMED, 100));
    assert_false(add(&races, write_at("set", 2), read_at("get", 1), VERDICT_CONFIRMED, 200));
    assert_false(add(&races, read_at("get", 3), write_at("set", 2), VERDICT_CONFIRMED, 300));
    assert_true(add(&races, read_at("get", 1), write_at("other", 9), VERDICT_CONFIRMED, 400));

    assert_int_equal(races.count, 2);
    const struct race *race = races.items;
    assert_int_equal(race->count, 3);
    assert_int_equal(race->first_seen_ns, 100);
    assert_int_equal(race->last_seen_ns, 300);
    assert_int_equal(race->held_ns, 10);
    assert_int_equal(race->accesses[0].stack.items->line, 1);
    assert_int_equal(race->sightings.count, 2);
    assert_int_equal(race->sightings.items[0].count, 2);
    races_free(&races);
}

static void a_possible_race_is_news_again_when_confirmed(void **state)
{
    (void)state;
    race_vec races = {0};
    assert_true(add(&races, read_at("get", 1), write_at("set", 2), VERDICT_POSSIBLE, 100));
    assert_string_equal(races.items->reason, "why");
    assert_true(add(&races, read_at("get", 3), write_at("set", 2), VERDICT_CONFIRMED, 200));
    assert_false(add(&races, read_at("get", 1), write_at("set", 2), VERDICT_POSSIBLE, 300));

    const struct race *race = races.items;
    assert_int_equal(race->verdict, VERDICT_CONFIRMED);
    assert_null(race->reason);
    assert_int_equal(race->first_seen_ns, 100);
    assert_int_equal(race->held_ns, 20);
    assert_int_equal(race->accesses[0].stack.items->line, 3);
    assert_int_equal(race->sightings.items[0].verdict, VERDICT_CONFIRMED);
    assert_int_equal(race->sightings.items[1].verdict, VERDICT_POSSIBLE);
    races_free(&races);
}

static void a_race_keeps_the_most_harmful_kind(void **state)
{
    (void)state;
    static const enum race_kind seen_and_kept[][2] = {
        {RACE_KIND_SAME_VALUE, RACE_KIND_SAME_VALUE},
        {RACE_KIND_FLAG, RACE_KIND_FLAG},
        {RACE_KIND_UNKNOWN, RACE_KIND_UNKNOWN},
        {RACE_KIND_FLAG, RACE_KIND_UNKNOWN},
        {RACE_KIND_LOST_UPDATE, RACE_KIND_LOST_UPDATE},
        {RACE_KIND_TORN_VALUE, RACE_KIND_TORN_VALUE},
        {RACE_KIND_UNKNOWN, RACE_KIND_TORN_VALUE},
    };
    race_vec races = {0};
    for (size_t i = 0; i < ARRAY_SIZE(seen_and_kept); i++) {
        struct overlap overlap = {.accesses = {read_at("get", 1), write_at("set", 2)},
                                  .kind = seen_and_kept[i][0]};
        overlap.keys = keys_of(overlap.accesses);
        enum news news;
        assert_int_equal(race_table_add(&races, &overlap, &news)->kind, seen_and_kept[i][1]);
        assert_int_equal(news, i == 0 ? NEWS_RACE : NEWS_NONE);
    }
    races_free(&races);
}

static void sightings_are_capped_but_the_confirming_one_has_a_place(void **state)
{
    (void)state;
    race_vec races = {0};
    for (uint32_t line = 1; line <= 2 * RACE_MAX_SIGHTINGS; line++) {
        add(&races, read_at("get", line), write_at("set", 500), VERDICT_POSSIBLE, line);
        assert_int_equal(races.items->sightings.count, MIN(line, RACE_MAX_SIGHTINGS));
    }
    assert_true(add(&races, read_at("get", 400), write_at("set", 500), VERDICT_CONFIRMED, 999));
    assert_int_equal(races.items->count, 2 * RACE_MAX_SIGHTINGS + 1);
    assert_int_equal(races.items->sightings.count, RACE_MAX_SIGHTINGS);
    assert_int_equal(races.items->sightings.items[0].frames[0].line, 400);
    races_free(&races);
}

static void assert_first_sighting_is_shown(const struct race *race)
{
    const struct sighting *first = race->sightings.items;
    uint32_t a = race->accesses[0].stack.items->line, b = race->accesses[1].stack.items->line;
    assert_int_equal(MIN(first->frames[0].line, first->frames[1].line), MIN(a, b));
    assert_int_equal(MAX(first->frames[0].line, first->frames[1].line), MAX(a, b));
    assert_int_equal(first->verdict, race->verdict);
}

static struct access called_by(struct access access, const char *function)
{
    vec_push(&access.stack,
             (struct frame){.function = intern(function), .file = intern("main.go")});
    return access;
}

static void a_write_in_the_standard_library_is_its_callers(void **state)
{
    (void)state;
    static const char *const libraries[][2] = {
        {"math/rand.(*rngSource).Uint64", "/go/src/math/rand/rng.go"},
        {"memcpy", "/usr/include/x86_64-linux-gnu/bits/string_fortified.h"},
        {"std::vector<int>::push_back", NULL},
        {"core::ptr::write", "/rustc/0123/library/core/src/ptr/mod.rs"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(libraries); i++) {
        struct access accesses[] = {read_at("main.get", 1),
                                    called_by(write_at(libraries[i][0], 2), "main.set")};
        accesses[1].stack.items->file = libraries[i][1];
        key_vec keys = keys_of(accesses);
        assert_int_equal(identity_id(&keys), identity_hash("main.set"));
        assert_true(has_id_with_prefix(
            &keys, (struct id_prefix){identity_hash(libraries[i][0]), UINT64_MAX}));
        vec_free(&keys);
        access_free(&accesses[0]);
        access_free(&accesses[1]);
    }
}

static void another_writer_of_a_known_race_is_not_printed_again(void **state)
{
    (void)state;
    race_vec races = {0};
    assert_true(add(&races, read_at("get", 1), write_at("set", 2), VERDICT_CONFIRMED, 1));
    assert_false(add(&races, write_at("reset", 3), write_at("set", 2), VERDICT_CONFIRMED, 2));
    assert_false(add(&races, read_at("get", 1), write_at("reset", 3), VERDICT_CONFIRMED, 3));
    races_join_parts(&races);
    assert_int_equal(races.count, 1);
    assert_int_equal(races.items->id, id_of(write_at("reset", 3), write_at("set", 2)));
    assert_int_equal(races.items->count, 3);
    races_free(&races);
}

static void each_pair_that_may_be_judged_again_keeps_its_own_evidence(void **state)
{
    (void)state;
    race_vec races = {0};
    for (uint32_t i = 0; i < 4 * RACE_MAX_SIGHTINGS; i++) {
        struct overlap overlap = {.accesses = {read_at("get", 1 + i / 2), write_at("set", 500)},
                                  .pending = xcalloc(1, sizeof(struct pending))};
        overlap.pending->sides[0].evidence.may_be_first = i % 2 == 0;
        overlap.keys = keys_of(overlap.accesses);
        enum news news;
        race_table_add(&races, &overlap, &news);
        assert_int_equal(news, i ? NEWS_NONE : NEWS_RACE);
    }
    assert_int_equal(races.count, RACE_MAX_SIGHTINGS + 1);
    assert_null(vec_last(&races)->pending);
    for (size_t i = 0; i < RACE_MAX_SIGHTINGS; i++) {
        assert_int_equal(races.items[i].sightings.count, 1);
        assert_false(races.items[i].pending->sides[0].evidence.may_be_first);
    }
    races_free(&races);
}

static void every_overlap_is_counted_in_any_order(void **state)
{
    (void)state;
    const char *writers[] = {"a", "b", "c"};
    for (uint64_t round = 0, seed = 1; round < 20; round++) {
        race_vec races = {0};
        uint64_t overlaps = 500;
        for (uint64_t time = 0; time < overlaps; time++) {
            struct access a = write_at(writers[random_next(&seed) % 3], 1 + random_next(&seed) % 8);
            struct access b = read_at("get", 10 + random_next(&seed) % 8);
            enum verdict verdict = random_next(&seed) % 100 ? VERDICT_POSSIBLE : VERDICT_CONFIRMED;
            add(&races, time % 2 ? a : b, time % 2 ? b : a, verdict, time);
        }
        assert_int_equal(races.count, ARRAY_SIZE(writers));
        vec_for_each (race, &races) {
            assert_in_range(race->sightings.count, 1, RACE_MAX_SIGHTINGS);
            assert_first_sighting_is_shown(race);
            overlaps -= race->count;
        }
        assert_int_equal(overlaps, 0);
        races_free(&races);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_do_not_change),
        cmocka_unit_test(an_id_outlasts_moved_lines_addresses_and_sides),
        cmocka_unit_test(one_writer_is_one_race_whoever_reads),
        cmocka_unit_test(different_writers_have_different_ids),
        cmocka_unit_test(stripped_code_is_known_by_its_file_and_function),
        cmocka_unit_test(a_race_is_news_once_and_then_counted),
        cmocka_unit_test(a_possible_race_is_news_again_when_confirmed),
        cmocka_unit_test(a_race_keeps_the_most_harmful_kind),
        cmocka_unit_test(sightings_are_capped_but_the_confirming_one_has_a_place),
        cmocka_unit_test(a_write_in_the_standard_library_is_its_callers),
        cmocka_unit_test(another_writer_of_a_known_race_is_not_printed_again),
        cmocka_unit_test(each_pair_that_may_be_judged_again_keeps_its_own_evidence),
        cmocka_unit_test(every_overlap_is_counted_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
