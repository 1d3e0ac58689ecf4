#include "base/clock.h"
#include "base/util.h"
#include "cli/record_options.h"
#include "cli/values.h"
#include "unit/unit.h"

static void parses_pids(void **state)
{
    (void)state;
    pid_t pid;
    assert_ok(parse_pid("2147483647", &pid));
    const char *bad[] = {"",    "0",  "-1",   "+1",         " 1",
                         "1 2", "1x", "0x10", "2147483648", "18446744073709551617"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_fails_with(parse_pid(bad[i], &pid), "not a process id");
    assert_int_equal(pid, INT32_MAX);
}

static void parses_durations(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int64_t ns;
    } good[] = {
        {"30s", 30 * SECOND},
        {"30", 30 * SECOND},
        {".5", SECOND / 2},
        {"1.5m", 90 * SECOND},
        {"1h30m", 5400 * SECOND},
        {"250us", 250000},
        {"250µs", 250000},
        {"0.1ms", 100000},
        {"1m1ms", 60001 * MILLISECOND},
        {"2d", 172800 * SECOND},
        {"1ns", 1},
    };
    int64_t ns;
    for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
        assert_ok(parse_duration("-d", good[i].text, BARE_NUMBER_IS_SECONDS, &ns));
        assert_int_equal(ns, good[i].ns);
    }
    const char *bad[] = {"",
                         "s",
                         ".",
                         "-1s",
                         "+1s",
                         "1 s",
                         "1sec",
                         "1h30",
                         "1e3",
                         "0x1s",
                         "nan",
                         "infs",
                         "1.2.3s",
                         "0",
                         "0s",
                         "0.1ns",
                         "9999999999999999999999h",
                         "36500d1s"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_fails_with(parse_duration("-d", bad[i], BARE_NUMBER_IS_SECONDS, &ns), "-d: '");
    assert_fails_with(parse_duration("-d", "5", BARE_NUMBER_REFUSED, &ns), "a number and a unit");
}

static void parses_percentages(void **state)
{
    (void)state;
    double share;
    assert_ok(parse_percentage("--budget", "0.5%", &share));
    assert_true(share == 0.005);
    assert_ok(parse_percentage("--budget", "100%", &share));
    assert_true(share == 1);
    const char *bad[] = {"",    "%",    "2",    "0.02", "2%%",    "2 %",
                         "-2%", "nan%", "1e1%", "0%",   "100.01%"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_fails_with(parse_percentage("--budget", bad[i], &share), "--budget: '");
}

static void parses_what_to_watch(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        struct watch_option watch;
    } good[] = {
        {"main.counter", {.symbol = "main.counter"}},
        {"db::Stats::hits", {.symbol = "db::Stats::hits"}},
        {"db::hits:4096", {.symbol = "db::hits", .size = 4096}},
        {"name[abi:cxx11]", {.symbol = "name[abi:cxx11]"}},
        {"0xC000012340", {.address = 0xc000012340}},
        {"0x1000:2", {.address = 0x1000, .size = 2}},
    };
    struct watch_option watch;
    for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
        assert_ok(parse_watch(good[i].text, &watch));
        assert_string_equal(watch.symbol ?: "(none)", good[i].watch.symbol ?: "(none)");
        assert_int_equal(watch.address, good[i].watch.address);
        assert_int_equal(watch.size, good[i].watch.size);
    }
    const char *bad[] = {"",    ":8",   "x:", "x::", "x:0",   "x:-1", "x:4097",
                         "x:y", "4096", "0x", "0x0", "0x0x1", "0xg",  "0xffffffffffffffff"};
    for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
        assert_fails_with(parse_watch(bad[i], &watch), "--watch: '");
}

#define WORDS(...) ((char *[]){"record", __VA_ARGS__, NULL})

static struct error *parse(char **argv, struct record_options *options)
{
    int argc = 0;
    while (argv[argc])
        argc++;
    return record_options_parse(argc, argv, options);
}

static void record_has_defaults(void **state)
{
    (void)state;
    struct record_options options;
    assert_ok(parse(WORDS("-p", "12"), &options));
    assert_int_equal(options.pid, 12);
    assert_null(options.command);
    assert_int_equal(options.duration_ns, 0);
    assert_string_equal(options.output, "racewatch.data");
    assert_true(options.sampler.budget == 0.02);
    assert_int_equal(options.sampler.max_pause_ns, MILLISECOND);
    assert_false(options.halt_on_race || options.sampler.has_watch || options.sampler.no_uprobes);
}

static void record_takes_every_option_and_leaves_the_command_its_own(void **state)
{
    (void)state;
    char **argv = WORDS("-d5", "-o", "out", "--budget=50%", "--max-pause", "10s", "--halt-on-race",
                        "--focus", "a", "--focus", "^b$", "--exclude", "c", "--watch", "x:4",
                        "--no-uprobes", "--", "server", "-p", "80");
    struct record_options options;
    assert_ok(parse(argv, &options));
    assert_int_equal(options.pid, 0);
    assert_string_equal(options.command[0], "server");
    assert_string_equal(options.command[1], "-p");
    assert_null(options.command[3]);
    assert_int_equal(options.duration_ns, 5 * SECOND);
    assert_string_equal(options.output, "out");
    assert_true(options.sampler.budget == 0.5);
    assert_int_equal(options.sampler.max_pause_ns, 10 * SECOND);
    assert_int_equal(options.sampler.focus.count, 2);
    assert_string_equal(options.sampler.focus.items[1], "^b$");
    assert_string_equal(options.sampler.exclude.items[0], "c");
    assert_int_equal(options.sampler.watch.size, 4);
    assert_true(options.halt_on_race && options.sampler.has_watch && options.sampler.no_uprobes);
    record_options_free(&options);
}

static void assert_refused(char **argv, const char *cause)
{
    struct record_options options;
    assert_fails_with(parse(argv, &options), cause);
    record_options_free(&options);
}

static void record_explains_bad_usage(void **state)
{
    (void)state;
    assert_refused(WORDS("--focus", "a"), "nothing to record");
    assert_refused(WORDS("--"), "nothing to record");
    assert_refused(WORDS("1234"), "unexpected argument '1234'");
    assert_refused(WORDS("-o", "--", "server"), "unexpected argument 'server'");
    assert_refused(WORDS("-p1", "--", "server"), "choose one");
    assert_refused(WORDS("-p1", "--name=a"), "leave out -p");
    assert_refused(WORDS("--cgroup=/a", "--", "server"), "leave out the command");
    assert_refused(WORDS("--children", "--no-children", "-p1"), "choose one");
    assert_refused(WORDS("--children", "--name=a"), "the process of -p");
    assert_refused(WORDS("--skip=a", "-p1"), "--children");
    assert_refused(WORDS("--name=a", "--no-children", "--", "server"), "leave out the command");
    assert_refused(WORDS("--launch-pauses=1s", "-p1"), "for a command");
    assert_refused(WORDS("--fail-on=possible,never"), "'never' is neither");
    assert_refused(WORDS("--name=^*"), "every process");
    assert_refused(WORDS("--cgroup="), "every process");
    assert_refused(WORDS("--name=a", "--start-time=5"), "the process of -p");
    assert_refused(WORDS("--pod=cart-0"), "NAMESPACE/NAME");
    assert_refused(WORDS("--pod=a/b/c"), "NAMESPACE/NAME");
    assert_refused(WORDS("--host="), "1 to 253");
    assert_refused(WORDS("--coverage="), "empty");
    assert_refused(WORDS("-p1", "-p2"), "twice");
    assert_refused(WORDS("--watch=a", "--watch=b"), "twice");
    assert_refused(WORDS("--max-pause=99us"), "100us to 10s");
    assert_refused(WORDS("--max-pause=10001ms"), "100us to 10s");
    assert_refused(WORDS("--max-pause=5"), "a unit");
    assert_refused(WORDS("--exclude="), "empty");
    assert_refused(WORDS("-o-"), "not a file name");
    assert_refused(WORDS("-p"), "-p needs a value");
    assert_refused(WORDS("--no-uprobes", "-xy"), "unknown option -x;");
    assert_refused(WORDS("--fast"), "unknown option --fast;");
    assert_refused(WORDS("--no-uprobes=1"), "--no-uprobes takes no value");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parses_pids),
        cmocka_unit_test(parses_durations),
        cmocka_unit_test(parses_percentages),
        cmocka_unit_test(parses_what_to_watch),
        cmocka_unit_test(record_has_defaults),
        cmocka_unit_test(record_takes_every_option_and_leaves_the_command_its_own),
        cmocka_unit_test(record_explains_bad_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
