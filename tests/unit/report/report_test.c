#include <jansson.h>

#include "base/util.h"
#include "report/figures.h"
#include "report/json.h"
#include "report/summary.h"
#include "report/text.h"
#include "unit/report/rendering.h"

static int create_run(void **state)
{
    struct run *run = *state = xcalloc(1, sizeof(*run));
    *run = sample_run();
    return 0;
}

static int free_run(void **state)
{
    AUTO_FREE struct run *run = *state;
    run_free(run);
    return 0;
}

#define sample_test(test) cmocka_unit_test_setup_teardown(test, create_run, free_run)

static void goroutines_get_the_form_of_go(void **state)
{
    struct run *run = *state;
    AUTO_FREE char *text = PRINTED(text_write_race, &run->info, &run->races.items[1], NULL);
    assert_string_equal(text,
                        "==================\n"
                        "WARNING: DATA RACE\n"
                        "Read at 0x00c000012340 by main goroutine:\n"
                        "  main.main()\n"
                        "      /src/main.go:30 +0x2e\n"
                        "\n"
                        "Previous write at 0x00c000012340 by goroutine 18:\n"
                        "  main.(*Cart).add()\n"
                        "      /src/cart.go:12 +0x1c\n"
                        "  main.serve()\n"
                        "      /src/main.go:41 +0x39\n"
                        "\n"
                        "Goroutine 18 (running) created at:\n"
                        "  main.main()\n"
                        "      /src/main.go:27 +0x2b\n"
                        "==================\n"
                        "Race fedcba9876543210: confirmed, seen 12 times, first after 1.3s\n"
                        "  The read by main goroutine (thread 4242) came when goroutine 18 (thread "
                        "4245) had been held for 84us.\n"
                        "  The write by goroutine 18 (thread 4245) was made via runtime.memmove.\n"
                        "  The creation stack of goroutine 18 (thread 4245) was sampled at a later "
                        "run of its go statement.\n"
                        "  Also seen 3 times (confirmed):\n"
                        "    write main.(*Cart).add /src/cart.go:12\n"
                        "    write main.(*Cart).add /src/cart.go:12\n"
                        "\n");
}

static void threads_get_the_form_of_thread_sanitizer(void **state)
{
    struct run *run = *state;
    AUTO_FREE char *text = PRINTED(text_write_race, &run->info, &run->races.items[0], NULL);
    assert_string_equal(
        text, "==================\n"
              "WARNING: POSSIBLE DATA RACE\n"
              "  Write of size 4 at 0x55555555805c by main thread:\n"
              "    #0 reset stats.c:7 (shop+0x700)\n"
              "\n"
              "  Previous write of size 4 at 0x55555555805c by thread 4250:\n"
              "    #0 bump <null> (shop+0x0) (BuildId: 5f2c9a01)\n"
              "    #1 <null> <null> (0x7f0000001000)\n"
              "\n"
              "SUMMARY: racewatch: data race stats.c:7 in reset\n"
              "==================\n"
              "Race 0000000000000abc: possible, seen 1 time, first after 250ms\n"
              "  The write by main thread came when thread 4250 had been held for 1.5us.\n"
              "  Not confirmed: both may be atomic; rebuild with -g\n"
              "\n");
}

static void one_goroutine_is_enough_and_a_stack_may_be_missing(void **state)
{
    struct run *run = *state;
    struct race *race = &run->races.items[0];
    race->accesses[0].goroutine = 7;
    vec_free(&race->accesses[0].stack);
    AUTO_FREE char *text = PRINTED(text_write_race, &run->info, race, NULL);
    assert_contains(text, "by goroutine 7:\n  [failed to restore the stack]\n");
    assert_contains(text, "by goroutine 0:\n  bump()\n      /srv/shop:0 +0x10\n");
    assert_contains(text, "  ?\?()\n      -:0 +0x7f0000001000\n=====");
}

static void a_run_lists_confirmed_races_first_and_admits_a_cut(void **state)
{
    struct run *run = *state;
    run->complete = false;
    AUTO_FREE char *text = render_run(text_write, run);
    assert_true(starts_with(text, "==================\nWARNING: DATA RACE\n"));
    assert_contains(text, "POSSIBLE DATA RACE");
    assert_contains(text, "Found 1 confirmed race and 1 possible in 30s of /srv/shop (pid 4242)\n");
    assert_contains(text, "is incomplete");
}

static void the_likely_harmful_come_first_within_a_verdict(void **state)
{
    (void)state;
    struct race races[] = {
        {.id = 5, .kind = RACE_KIND_TORN_VALUE},
        {.id = 4, .verdict = VERDICT_CONFIRMED, .kind = RACE_KIND_SAME_VALUE},
        {.id = 1, .verdict = VERDICT_CONFIRMED},
        {.id = 3, .verdict = VERDICT_CONFIRMED, .kind = RACE_KIND_FLAG},
        {.id = 2, .verdict = VERDICT_CONFIRMED},
        {.id = 0, .verdict = VERDICT_CONFIRMED, .kind = RACE_KIND_LOST_UPDATE},
    };
    struct run run = {0};
    for (size_t i = 0; i < ARRAY_SIZE(races); i++)
        vec_push(&run.races, races[i]);
    struct digest digest = digest_of(&run);
    for (size_t i = 0; i < ARRAY_SIZE(races); i++)
        assert_int_equal(digest.findings.items[i].race.id, i);
    digest_free(&digest);
    run_free(&run);
}

static void the_variable_kind_source_and_thread_are_named(void **state)
{
    struct run *run = *state;
    struct race *race = &run->races.items[0];
    race->kind = RACE_KIND_LOST_UPDATE;
    race->accesses[0].variable = "stats";
    race->accesses[0].source_line = "stats.hits = 0;";
    race->accesses[1].thread_name = "worker";
    assert_string_equal(race_variable(race), "stats");
    race->accesses[1].variable = "stats.hits";

    AUTO_FREE char *text = PRINTED(text_write_race, &run->info, race, NULL);
    assert_contains(text, "250ms\n  Variable: stats.hits\n  Looks like: a lost update (");
    assert_contains(text, "  Source:\n    write stats.c:7: stats.hits = 0;\n  The write");
    assert_contains(text, "when thread 4250 'worker' had");
    AUTO_FREE char *json = render_run(json_write, run);
    assert_contains(json, "\"kind\": \"lost_update\",\n      \"variable\": \"stats.hits\"");
    assert_contains(json, "\"kind\": null,\n      \"variable\": null");
    assert_contains(json, "\"thread_name\": \"worker\"");
    assert_contains(json, "\"source_line\": \"stats.hits = 0;\"");
}

static void names_from_the_target_stay_text(void **state)
{
    struct run *run = *state;
    const char *name = "\x1b[2J\xff\nWARNING";
    struct frame frame = {.function = name, .file = name, .module = name, .build_id = name};
    run->info.host = run->info.executable = name;
    vec_for_each (race, &run->races) {
        race->reason = race->accesses[0].via = name;
        race->accesses[0].variable = race->accesses[0].source_line = name;
        race->accesses[1].thread_name = name;
        race->accesses[1].code = race->accesses[1].nearest_symbol = name;
        race->accesses[1].global = (struct global){.module = name, .section = name};
        race->accesses[1].created_at_sampled = true;
        race->accesses[0].stack.items[0] = frame;
        vec_push(&race->accesses[1].created_at, frame);
        vec_push(&race->sightings, (struct sighting){.frames = {frame, {.module = name}},
                                                     .accesses[0].variable = name});
    }
    AUTO_FREE char *text = render_run(text_write, run);
    assert_null(strpbrk(text, "\x1b\xff"));
    assert_contains(text, "  \\x1b[2J\\xff\\x0aWARNING()\n");
    AUTO_FREE char *json = render_run(json_write, run);
    assert_null(strstr(json, "\\u001"));
    assert_contains(json, "\"function\": \"\\\\x1b[2J\\\\xff\\\\x0aWARNING\"");
}

static void the_summary_gives_coverage_drops_and_cost(void **state)
{
    struct run *run = *state;
    AUTO_FREE char *text = PRINTED(summary_write, run);
    assert_contains(text, "10783 known, 9000 probed, 190 run, 30 shared, 28 held");
    assert_contains(text, "20 seen, 7 dropped");
    assert_contains(text, "nil check: 2");
    assert_contains(text, "2 lost");
    assert_contains(text, "1.8% against a budget of 2%");

    run->stats.target_cpu_ns = SECOND;
    AUTO_FREE char *idle = PRINTED(summary_write, run);
    assert_contains(idle, " 3% against");
}

static void no_races_differs_from_saw_nothing(void **state)
{
    (void)state;
    AUTO_FREE char *blind = PRINTED(summary_write, &(struct run){0});
    assert_contains(blind, "nothing was held");
    AUTO_FREE char *late =
        PRINTED(summary_write, &(struct run){.stats = {.holds = 3, .holds_late = 3}});
    assert_contains(late, "every hold ended before");
    const struct stats little[] = {
        {.holds = 9},
        {.holds = 99, .stores_run = 50, .stores_held = 20},
        {.holds = 500, .holds_late = 495},
        {.holds = 500, .processes_missed = 1},
        {.holds = 500, .unfollowed_ns = 1},
    };
    const struct stats enough[] = {
        {.holds = 10}, {.holds = 2, .holds_parked = 2}, {.holds = 100, .stores_run = 5000}};
    for (size_t i = 0; i < ARRAY_SIZE(little); i++) {
        AUTO_FREE char *text = PRINTED(summary_write, &(struct run){.stats = little[i]});
        assert_contains(text, "The run is inconclusive. ");
    }
    for (size_t i = 0; i < ARRAY_SIZE(enough); i++) {
        AUTO_FREE char *text = PRINTED(summary_write, &(struct run){.stats = enough[i]});
        assert_null(strstr(text, "Warning"));
    }
}

static void the_status_line_fits_any_width(void **state)
{
    for (unsigned width = 0; width < 200; width++) {
        AUTO_FREE char *line = PRINTED(summary_write_status, *state, width);
        assert_true(strlen(line) <= width);
        assert_null(strchr(line, '\n'));
    }
    AUTO_FREE char *line = PRINTED(summary_write_status, *state, 62);
    assert_string_equal(line, "30s | 1 confirmed, 1 possible | cost 1.8% | stores: 28 held");
}

static void json_has_every_key_even_when_unknown(void **state)
{
    AUTO_FREE char *text = render_run(json_write, *state);
    json_t *report = json_loads(text, JSON_REJECT_DUPLICATES, NULL), *confirmed, *possible;
    const char *id, *address, *started;
    int version, line, goroutine, atomic;
    assert_false(json_unpack(report, "{s:i, s:{s:s}, s:[oo!], s:{s:{s:i}}}", "version", &version,
                             "run", "started", &started, "races", &confirmed, &possible, "stats",
                             "dropped", "atomic", &atomic));
    assert_int_equal(version, 1);
    assert_int_equal(atomic, 5);
    assert_string_equal(started, "2023-11-14T22:13:20Z");

    assert_false(json_unpack(confirmed, "{s:s, s:n, s:[{}, {s:s, s:i, s:[{s:i}]}]}", "id", &id,
                             "reason", "accesses", "address", &address, "goroutine", &goroutine,
                             "created_at", "line", &line));
    assert_string_equal(id, "fedcba9876543210");
    assert_string_equal(address, "0xc000012340");
    assert_int_equal(goroutine, 18);
    assert_int_equal(line, 27);

    assert_false(json_unpack(possible, "{s:[{}, {s:n, s:n, s:[!], s:[{}, {s:n, s:n, s:n, s:n}]}]}",
                             "accesses", "goroutine", "via", "created_at", "stack", "function",
                             "file", "line", "module"));
    json_decref(report);
}

static void durations_read_well_at_every_scale(void **state)
{
    (void)state;
    assert_string_equal(figure_duration(0).text, "0s");
    assert_string_equal(figure_duration(999).text, "999ns");
    assert_string_equal(figure_duration(999999).text, "1ms");
    assert_string_equal(figure_duration(125 * SECOND).text, "2m05s");
    assert_string_equal(figure_duration(5400 * SECOND).text, "1h30m");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sample_test(goroutines_get_the_form_of_go),
        sample_test(threads_get_the_form_of_thread_sanitizer),
        sample_test(one_goroutine_is_enough_and_a_stack_may_be_missing),
        sample_test(a_run_lists_confirmed_races_first_and_admits_a_cut),
        sample_test(the_likely_harmful_come_first_within_a_verdict),
        sample_test(the_variable_kind_source_and_thread_are_named),
        sample_test(names_from_the_target_stay_text),
        sample_test(the_summary_gives_coverage_drops_and_cost),
        sample_test(no_races_differs_from_saw_nothing),
        sample_test(the_status_line_fits_any_width),
        sample_test(json_has_every_key_even_when_unknown),
        sample_test(durations_read_well_at_every_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
