#include "unit/report/export_fixture.h"

static void equal_stacks_are_added_up(void **state)
{
    (void)state;
    struct run runs[] = {run_of("alpha", "/server", BUILD_A, "bump", 1),
                         run_of("alpha", "/server", BUILD_A, "clear", 2)};
    runs[1].races.items[0].accesses[1].via = intern("memset");
    assert_ok(export_runs(folded_write, "out", runs, ARRAY_SIZE(runs)));
    AUTO_FREE char *text = output_of("cat out");
    assert_string_equal(text, "confirmed;serve;bump;[write hits] 3\n"
                              "confirmed;serve;clear;[write hits via memset] 3\n"
                              "confirmed;serve;peek;[read hits] 6\n");
}

static size_t count_of(const char *text, char wanted)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == wanted;
    return count;
}

static void no_name_adds_a_frame_or_a_line(void **state)
{
    (void)state;
    uint64_t seed = 6;
    for (int round = 0; round < 200; round++) {
        char name[32] = "";
        for (size_t i = random_next(&seed) % sizeof(name); i-- > 0;)
            name[i] = (char)(random_next(&seed) % 4 ? random_next(&seed) % 255 + 1 : ';');
        struct run run = run_of("alpha", "/server", BUILD_A, name, 1);
        run.races.items[0].accesses[0].variable = intern(name);
        unlink("out");
        assert_ok(export_runs(folded_write, "out", &run, 1));

        char text[1024] = "";
        read_file("out", text, sizeof(text));
        assert_int_equal(count_of(text, '\n'), 2);
        assert_int_equal(count_of(text, ';'), 6);
        assert_null(strpbrk(text, "\r\t\x1b\xff"));
        assert_null(strstr(text, ";;"));
        assert_true(ends_with(text, "] 3\n"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(equal_stacks_are_added_up),
        scratch_test(no_name_adds_a_frame_or_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
