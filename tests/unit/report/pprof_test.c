/* Read back by Go's pprof. */
#include "unit/report/export_fixture.h"

#define ABSENT "/absent/server"

static void stacks_keep_inlined_functions_and_lines(void **state)
{
    (void)state;
    struct run run = run_of("alpha", ABSENT, BUILD_A, "cache<int>::put(key)", 0xabc);
    frame_vec *stack = writer_stack(&run);
    stack->items[0].inlined = true;
    stack->items[1] = frame_in(ABSENT, BUILD_A, "outer", 0x7000);
    stack->items[1].line = 5;
    assert_ok(export_runs(pprof_write, "out", &run, 1));
    AUTO_FREE char *traces = output_of("go tool pprof -traces -lines out");
    assert_contains(traces, "Build ID: " BUILD_A);
    assert_contains(traces, "3 cache<int>::put(key) /src/server.c:112 (inline)\n"
                            " outer /src/server.c:5\n");
    assert_contains(traces, "3 peek /src/server.c:32\n serve /src/server.c:48\n");
    assert_contains(traces, "race: 0000000000000abc\n");
    assert_contains(traces, "variable: hits\n");
}

static void overlaps_are_counted_where_they_were_seen(void **state)
{
    (void)state;
    struct run runs[] = {run_of("alpha", ABSENT, BUILD_A, "bump", 1),
                         run_of("beta", ABSENT, BUILD_A, "bump", 1)};
    runs[1].races.items[0].count = 7;
    assert_ok(export_runs(pprof_write, "out", runs, ARRAY_SIZE(runs)));
    AUTO_FREE char *top =
        output_of("go tool pprof -top -tagfocus host=beta -tagignore access=read out");
    assert_contains(top, "\n 7 35.00% 35.00% 7 35.00% bump\n");
    assert_null(strstr(top, "peek"));
}

static void names_stay_text(void **state)
{
    (void)state;
    struct run run = run_of(HOSTILE_NAME, ABSENT, BUILD_A, HOSTILE_NAME, 1);
    writer_stack(&run)->items[1].function = NULL;
    run.races.items[0].accesses[0].stack.items[1] = (struct frame){.address = 0x1234};
    assert_ok(export_runs(pprof_write, "out", &run, 1));
    AUTO_FREE char *traces = output_of("go tool pprof -traces out");
    assert_contains(traces, "3 " ESCAPED_NAME "\n server+0x403010\n");
    assert_contains(traces, "3 peek\n 0x1234\n");
    assert_contains(traces, "host: " ESCAPED_NAME "\n");
}

static void no_race_is_still_a_profile(void **state)
{
    (void)state;
    assert_ok(export_runs(pprof_write, "out", NULL, 0));
    AUTO_FREE char *raw = output_of("go tool pprof -raw out");
    assert_contains(raw, "overlaps/count\nLocations\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(stacks_keep_inlined_functions_and_lines),
        scratch_test(overlaps_are_counted_where_they_were_seen),
        scratch_test(names_stay_text),
        scratch_test(no_race_is_still_a_profile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
