/* What real recordings seldom hold, read back by the real perf. */
#include <signal.h>
#include <sys/resource.h>

#include "unit/report/export_fixture.h"

#define FILES " -i out --symfs out.symfs"
#define SCRIPT "perf script" FILES " -G -F comm,pid,tid,period,event,addr,ip,sym,dso"
#define ABSENT "/absent/bin/server"

static struct error *write_both(FILE *out, const struct digest *digest,
                                const struct format_options *options)
{
    return perf_write(out, digest, options) ?: perf_write_beside(digest, options);
}

static void export_one(const char *module, const char *function)
{
    struct run run = run_of("alpha", module, BUILD_A, function, 1);
    assert_ok(export_runs(write_both, "out", &run, 1));
}

static void a_sample_has_all_its_fields(void **state)
{
    (void)state;
    export_one(ABSENT, "bump");
    AUTO_FREE char *script = output_of(SCRIPT);
    assert_contains(script, "alpha 700/702 3 confirmed-races: c0ffee0 550000407010 bump (" ABSENT);
    AUTO_FREE char *chains = output_of("perf script" FILES " -F ip,sym,srcline");
    assert_contains(chains, "7010 bump\n server.c:112\n 300f serve\n server.c:48\n");
    AUTO_FREE char *sources = output_of("perf script" FILES " -G -F addr,data_src,ip,sym");
    assert_contains(sources, "OP STORE");
    assert_contains(sources, "OP LOAD");
    AUTO_FREE char *ids = output_of("perf buildid-list -i out");
    assert_contains(ids, BUILD_A " " ABSENT);
}

static void a_possible_race_is_another_event(void **state)
{
    (void)state;
    struct run run = run_of("alpha", ABSENT, BUILD_A, "bump", 1);
    run.races.items[0].verdict = VERDICT_POSSIBLE;
    assert_ok(export_runs(write_both, "out", &run, 1));
    AUTO_FREE char *script = output_of(SCRIPT);
    assert_contains(script, "possible-races:");
    assert_null(strstr(script, "confirmed"));
}

static void hosts_may_share_ids_paths_and_addresses(void **state)
{
    (void)state;
    struct run runs[] = {
        run_of("alpha", ABSENT, BUILD_A, "in_a", 1),
        run_of("beta", ABSENT, BUILD_B, "in_b", 2),
        run_of("gamma", ABSENT, NULL, "in_c", 3),
        run_of("delta", ABSENT, NULL, "in_d", 4),
        run_of("eps", ABSENT "/below", BUILD_B, "in_e", 5),
        run_of("zeta", "/absent/bin", BUILD_B, "in_f", 6),
    };
    assert_ok(export_runs(write_both, "out", runs, ARRAY_SIZE(runs)));
    AUTO_FREE char *script = output_of("perf script" FILES " -G -F comm,ip,sym");
    const char *expected[][2] = {{"alpha", "in_a"}, {"beta", "in_b"}, {"gamma", "in_c"},
                                 {"delta", "in_d"}, {"eps", "in_e"},  {"zeta", "in_f"}};
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        AUTO_FREE char *line = xasprintf("%s 550000407010 %s\n", expected[i][0], expected[i][1]);
        assert_contains(script, line);
    }
    AUTO_FREE char *threads = output_of("perf script" FILES " -F tid | sort -u | wc -l");
    assert_string_equal(threads, "12\n");
}

static void a_library_may_take_anothers_place(void **state)
{
    (void)state;
    struct run runs[] = {run_of("alpha", "/absent/a.so", BUILD_A, "in_a", 1)};
    struct access *reader = &runs[0].races.items[0].accesses[0];
    reader->stack.count = 1;
    reader->stack.items[0] = frame_in("/absent/b.so", BUILD_B, "in_b", 0x7000);
    assert_ok(export_runs(write_both, "out", runs, 1));
    AUTO_FREE char *script = output_of(SCRIPT);
    assert_contains(script, "in_a (/absent/a.so)");
    assert_contains(script, "in_b (/absent/b.so)");
}

static void an_older_recording_has_no_offsets_or_sizes(void **state)
{
    (void)state;
    struct run run = run_of("alpha", ABSENT, BUILD_A, "bump", 1);
    for (size_t side = 0; side < 2; side++)
        vec_for_each (frame, &run.races.items[0].accesses[side].stack)
            frame->file_offset = frame->function_size = 0;
    assert_ok(export_runs(write_both, "out", &run, 1));
    AUTO_FREE char *chains = output_of("perf script" FILES " -F ip,sym");
    assert_contains(chains, " bump\n 40300f serve\n");
}

static void inlined_functions_are_described(void **state)
{
    (void)state;
    struct run run = run_of("alpha", ABSENT, BUILD_A, "inner", 1);
    frame_vec *stack = writer_stack(&run);
    stack->items[1] = frame_in(ABSENT, BUILD_A, "outer", 0x7000);
    stack->items[0].inlined = true;
    stack->items[0].line = 9000;
    assert_ok(export_runs(write_both, "out", &run, 1));
    AUTO_FREE char *lines = output_of("addr2line -ife out.symfs" ABSENT " 0x407010");
    assert_string_equal(lines, "inner\n/src/server.c:9000\nouter\n/src/server.c:112\n");
}

static void stacks_may_be_empty_or_in_no_file(void **state)
{
    (void)state;
    struct run run = run_of("alpha", ABSENT, BUILD_A, "bump", 1);
    run.races.items[0].accesses[0].stack.count = 0;
    writer_stack(&run)->items[0] = (struct frame){.address = 0x1234};
    assert_ok(export_runs(write_both, "out", &run, 1));
    AUTO_FREE char *chains = output_of("perf script" FILES " -F tid,ip,sym");
    assert_contains(chains, "701");
    assert_contains(chains, "1234 [unknown]\n 300f serve\n");
}

static void no_race_is_still_a_perf_data(void **state)
{
    (void)state;
    assert_ok(export_runs(write_both, "out", NULL, 0));
    AUTO_FREE char *events = output_of("perf evlist -i out && perf script -i out");
    assert_string_equal(events, "confirmed-races\npossible-races\n");
}

static void names_stay_text(void **state)
{
    (void)state;
    struct run run = run_of("\x1b[2J\n12€", "/absent/$(touch x);\n", BUILD_A, HOSTILE_NAME, 1);
    assert_ok(export_runs(write_both, "out", &run, 1));
    AUTO_FREE char *script = output_of(SCRIPT);
    assert_contains(script, "\\x1b[2J\\x0a12 700/702");
    assert_contains(script, ESCAPED_NAME " (/.racewatch/0/__touch_x___)");
}

static const char *random_path(uint64_t *seed)
{
    static const char *const pieces[] = {
        "/", "/", "/", "/", "..", "../../..", ".", "a", "a", "b", ".racewatch", "0", " ", "\xff",
    };
    char path[8192] = "/";
    char *end = path + (random_next(seed) % 8 != 0);
    for (size_t count = random_next(seed) % 8; count > 0; count--)
        end = stpcpy(end, pieces[random_next(seed) % ARRAY_SIZE(pieces)]);
    size_t padding = random_next(seed) % 16 ? 0 : random_next(seed) % 6000;
    memset(end, 'x', padding);
    end[padding] = '\0';
    return intern(path);
}

static void any_path_stays_in_the_folder_and_is_named(void **state)
{
    (void)state;
    struct run runs[200];
    uint64_t seed = 6;
    for (size_t i = 0; i < ARRAY_SIZE(runs); i++) {
        AUTO_FREE char *host = xasprintf("h%zu", i);
        runs[i] = run_of(host, random_path(&seed), NULL, host, i);
    }
    free(output_of("mkdir -p 1/2/3/4/5/6/7/8/9"));
    assert_ok(export_runs(write_both, "1/2/3/4/5/6/7/8/9/out", runs, ARRAY_SIZE(runs)));
    AUTO_FREE char *outside = output_of("find . -name out.symfs -prune -o -printf '%f '");
    assert_string_equal(outside, ". 1 2 3 4 5 6 7 8 9 out ");
    AUTO_FREE char *named = output_of("cd 1/2/3/4/5/6/7/8/9 && find . -type f | wc -l && "
                                      "perf script" FILES " -G -F comm,ip,sym | "
                                      "awk '$1 == $3' | wc -l");
    assert_string_equal(named, "201\n200\n");
}

static void an_earlier_folder_is_replaced_without_following_links(void **state)
{
    (void)state;
    export_one("/first/server", "bump");
    free(output_of("mkdir kept && touch kept/file && ln -s ../kept out.symfs/absent"));
    export_one(ABSENT, "bump");
    AUTO_FREE char *files = output_of("find . ! -type d | sort");
    assert_string_equal(files, "./kept/file\n./out\n./out.symfs" ABSENT "\n");
    assert_int_equal(count_files(), 3);
}

static void anything_else_is_not_replaced(void **state)
{
    (void)state;
    const char *const obstacles[] = {
        "touch out.symfs",
        "mkdir out.symfs && touch out.symfs/mine",
        "mkdir -p other/.racewatch && ln -s other out.symfs",
    };
    for (size_t i = 0; i < ARRAY_SIZE(obstacles); i++) {
        free(output_of("rm -rf out.symfs && touch out"));
        free(output_of(obstacles[i]));
        AUTO_FREE char *before = output_of("find . | sort");
        struct run run = run_of("alpha", ABSENT, BUILD_A, "bump", 1);
        assert_fails_with(export_runs(write_both, "out", &run, 1), "will not replace out.symfs");
        AUTO_FREE char *after = output_of("find . | sort");
        assert_string_equal(before, after);
    }
}

static void a_failure_leaves_the_earlier_folder(void **state)
{
    (void)state;
    export_one("/first/server", "bump");
    struct run run = run_of("alpha", ABSENT, BUILD_A, "bump", 1);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
    struct error *error = export_runs(write_both, "out", &run, 1);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails_with(error, "cannot write the symbol folder out.symfs: File too large");
    AUTO_FREE char *files = output_of("find . -type f | sort");
    assert_string_equal(files, "./out\n./out.symfs/first/server\n");
    assert_int_equal(count_files(), 2);
}

static void no_code_is_taken_from_a_pipe_or_another_build(void **state)
{
    AUTO_FREE char *pipe = xasprintf("%s/pipe", ((struct scratch *)*state)->path);
    assert_int_equal(mkfifo(pipe, 0600), 0);
    const char *const paths[] = {pipe, "/usr/bin/perf"};
    for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
        export_one(paths[i], "bump");
        AUTO_FREE char *command = xasprintf("readelf -SW out.symfs%s", paths[i]);
        AUTO_FREE char *sections = output_of(command);
        assert_contains(sections, ".text NOBITS");
    }
}

/* This very program stands for an installed binary, and main() for the racing function. */
static struct run run_in_this_program(void)
{
    AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *command = xasprintf("readelf -n %s | awk '/Build ID/ { printf $3 }'; "
                                        "nm %s | awk '$3 == \"main\" { printf \" \" $1 }'",
                                        path, path);
    AUTO_FREE char *facts = output_of(command);
    char *start = facts;
    const char *build_id = strsep(&start, " ");
    assert_non_null(start);

    struct run run = run_of("alpha", path, build_id, "racer", 1);
    run.races.items[0].accesses[0].stack.count = 0;
    writer_stack(&run)->count = 1;
    struct frame *frame = writer_stack(&run)->items;
    frame->module_address = strtoull(start, NULL, 16);
    frame->address = LOAD_BIAS + frame->module_address;
    frame->file_offset = frame->function_size = frame->function_offset = 0;
    return run;
}

static void an_older_recording_is_annotated_from_the_installed_binary(void **state)
{
    (void)state;
    struct run run = run_in_this_program();
    assert_ok(export_runs(write_both, "out", &run, 1));
    AUTO_FREE char *annotated = output_of("perf annotate --stdio" FILES);
    assert_contains(annotated, "<racer>:");
    assert_contains(annotated, "100.00 :");
    AUTO_FREE char *without_folder = output_of("perf script -i out -G -F ip,sym");
    assert_contains(without_folder, " main\n");
}

static void absurd_addresses_make_no_huge_file(void **state)
{
    (void)state;
    struct run sound = run_in_this_program();
    struct frame original = writer_stack(&sound)->items[0];
    uint64_t seed = 6;
    for (int round = 0; round < 60; round++) {
        struct run run = run_of("alpha", original.module, original.build_id, "racer", 1);
        run.races.items[0].accesses[0].stack.count = 0;
        struct frame *frames = writer_stack(&run)->items;
        frames[0] = frames[1] = original;
        uint64_t noise = random_next(&seed) >> random_next(&seed) % 64;
        frames[1].function = round % 2 ? original.function : NULL;
        frames[1].module_address = round % 3 ? noise : -noise;
        frames[round % 2].function_size = round % 5 ? 0 : noise;
        assert_ok(export_runs(write_both, "out", &run, 1));
        AUTO_FREE char *large = output_of("find out.symfs -size +64M");
        assert_string_equal(large, "");
    }
    races_free(&sound.races);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_sample_has_all_its_fields),
        scratch_test(a_possible_race_is_another_event),
        scratch_test(hosts_may_share_ids_paths_and_addresses),
        scratch_test(a_library_may_take_anothers_place),
        scratch_test(an_older_recording_has_no_offsets_or_sizes),
        scratch_test(inlined_functions_are_described),
        scratch_test(stacks_may_be_empty_or_in_no_file),
        scratch_test(no_race_is_still_a_perf_data),
        scratch_test(names_stay_text),
        scratch_test(any_path_stays_in_the_folder_and_is_named),
        scratch_test(an_earlier_folder_is_replaced_without_following_links),
        scratch_test(anything_else_is_not_replaced),
        scratch_test(a_failure_leaves_the_earlier_folder),
        scratch_test(no_code_is_taken_from_a_pipe_or_another_build),
        scratch_test(an_older_recording_is_annotated_from_the_installed_binary),
        scratch_test(absurd_addresses_make_no_huge_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
