#include "analysis/rejudge.h"

#include "runtime/code.h"
#include "unit/symbols/native_fixture.h"

struct scene {
    struct image *program, *debug;
    const char *folder;
};

static void set_up(struct scene *scene)
{
    scene->program = build("clang -O2 -g -shared -fPIC -Wl,-Bsymbolic,--build-id", "stores.c");
    run("cd $OUT && mkdir -p symbols && objcopy --only-keep-debug program symbols/program");
    scene->folder = scratch_path("symbols");
    scene->debug = image_open_by_build_id(
        image_build_id(scene->program), &(struct debug_search){&scene->folder, .folder_count = 1});
    assert_non_null(scene->debug);
}

static void tear_down(struct scene *scene)
{
    image_close(scene->program);
    image_close(scene->debug);
    free((char *)scene->folder);
}

/* What a run without debug information keeps of a function's store against itself. */
static struct race race_in(const struct scene *scene, const char *function)
{
    struct listing code = code_of(scene->program, function_named(scene->program, function));
    struct native_access access = {.image = scene->program, .module = "program"};
    listing_for_each (store, &code) {
        if (store.writes)
            access.facts = (struct native_facts){.instruction = store.address,
                                                 .size = store.extent.size,
                                                 .base = store.extent.base,
                                                 .offset = store.extent.displacement,
                                                 .pointed_size = store.extent.size};
    }
    struct evidence evidence = {ACCESS_WRITE, ORIGIN_SOURCE, .lacks_files = true};
    return (struct race){.pending = rejudge_prepare((struct native_access[]){access, access},
                                                    (struct evidence[]){evidence, evidence})};
}

static struct judgement judge_again(const struct scene *scene, struct race *race)
{
    return rejudge(race, (struct image *[]){scene->debug, scene->debug}, open_source, NULL);
}

static void a_debug_file_and_the_recorded_code_settle_it(void **state)
{
    (void)state;
    struct scene scene;
    set_up(&scene);
    struct race plain = race_in(&scene, "plain_member"),
                atomic = race_in(&scene, "atomic_standard");
    assert_false(judge_again(&scene, &plain).dropped);
    assert_int_equal(plain.verdict, VERDICT_CONFIRMED);
    assert_string_equal(race_variable(&plain), "stats->hits");
    assert_true(judge_again(&scene, &atomic).dropped);
    race_free(&plain);
    race_free(&atomic);
    tear_down(&scene);
}

static void damaged_evidence_does_no_harm(void **state)
{
    (void)state;
    struct scene scene;
    set_up(&scene);
    for (uint64_t round = 0, seed = 1; round < 500; round++) {
        struct race race = race_in(&scene, round % 2 ? "plain_member" : "atomic_builtin");
        for (int side = 0; side < 2; side++) {
            struct pending_side *kept = &race.pending->sides[side];
            uint64_t *numbers[] = {&kept->facts.instruction, &kept->facts.data,
                                   &kept->facts.caller,      &kept->facts.offset,
                                   &kept->facts.effect,      &kept->function.address};
            *numbers[random_next(&seed) % ARRAY_SIZE(numbers)] +=
                random_next(&seed) >> random_next(&seed) % 64;
            kept->facts.base = random_next(&seed) % 40;
            kept->function.bytes.items[random_next(&seed) % kept->function.bytes.count] =
                random_next(&seed);
            kept->function.bytes.count -= random_next(&seed) % 2;
        }
        struct judgement judgement = judge_again(&scene, &race);
        assert_true(round % 2 || judgement.dropped || judgement.verdict == VERDICT_POSSIBLE);
        race_free(&race);
    }
    tear_down(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_debug_file_and_the_recorded_code_settle_it),
        cmocka_unit_test(damaged_evidence_does_no_harm),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
