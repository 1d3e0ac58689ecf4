/* The logs are the real tools' output; in rust.txt, each stack is shortened to three frames. */
#include <inttypes.h>
#include <jansson.h>

#include "base/util.h"
#include "recording/sanitizer_log.h"
#include "unit/recording/scratch.h"

#define LOGS "tests/unit/recording/logs/"
#define OWN_REPORTS "tests/released/22f8f00/reports/"
#define GO_WRITE "WARNING: DATA RACE\nWrite at 0x10 by goroutine 7:\n"
#define GO_PREVIOUS "Previous read at 0x10 by main goroutine:\n"
#define NATIVE_WRITE "Atomic write of size 2 at 0x10 by thread T1:\n"
#define PICK(seed, array) ((array)[random_next(seed) % ARRAY_SIZE(array)])

static const char *const fixtures[] = {
    LOGS "go.txt",        LOGS "go-1.19.txt",       LOGS "gcc.txt",
    LOGS "g++.txt",       LOGS "clang++.txt",       LOGS "rust.txt",
    OWN_REPORTS "go.txt", OWN_REPORTS "native.txt", OWN_REPORTS "possible.txt",
};

static char *load(const char *path)
{
    enum {
        CAPACITY = 1 << 16
    };
    char *text = xcalloc(CAPACITY, 1);
    read_file(path, text, CAPACITY);
    return text;
}

static struct error *read_bytes(const char *text, size_t size, struct sanitizer_log *log)
{
    AUTO_FCLOSE FILE *file = fmemopen((char *)text, size, "r");
    return sanitizer_log_read(file, "ci.log", log);
}

static void print_access(FILE *out, const struct access *access)
{
    fprintf(out, "%s %" PRIu32 " %s:", access_kind_name(access->kind), access->size,
            access->variable ?: "-");
    vec_for_each (frame, &access->stack) {
        fprintf(out, " [%s|%s|%" PRIu32, frame->function ?: "-", frame->file ?: "-", frame->line);
        if (frame->module)
            fprintf(out, "|%s+%" PRIx64 "|%s", frame->module, frame->module_address,
                    frame->build_id ?: "-");
        fputc(']', out);
    }
    fputc('\n', out);
}

/* A line for each access, or else the error. */
static char *describe(const char *text, size_t size)
{
    char *description;
    size_t length;
    FILE *out = open_memstream(&description, &length);
    struct sanitizer_log log;
    struct error *error = read_bytes(text, size, &log);
    if (error)
        fputs(error_text(error), out);
    vec_for_each (race, &log.races) {
        print_access(out, &race->accesses[0]);
        print_access(out, &race->accesses[1]);
    }
    if (log.incomplete)
        fprintf(out, "%zu incomplete", log.incomplete);
    races_free(&log.races);
    error_free(error);
    fclose(out);
    return description;
}

static void expect(const char *text, const char *expected)
{
    AUTO_FREE char *description = describe(text, strlen(text));
    assert_string_equal(description, expected);
}

static void expect_part(const char *text, const char *part)
{
    AUTO_FREE char *description = describe(text, strlen(text));
    assert_contains(description, part);
}

static void expect_in_file(const char *path, const char *part)
{
    AUTO_FREE char *text = load(path);
    expect_part(text, part);
}

static void reads_what_the_tools_print(void **state)
{
    (void)state;
    expect_in_file(LOGS "go.txt", "write 0 -: [main.(*Box[go.shape.struct { main.a int; main.b "
                                  "int }]).Put|example.com/shop/main.go|8] [main.main|");
    expect_in_file(LOGS "go-1.19.txt",
                   "\nread 0 -: [main.main|example.com/shop/main.go|18]\n"
                   "write 0 -: [main.main.func1|example.com/shop/main.go|14]\n");
    expect_in_file(LOGS "go-test.json", "[example.com/shop/till.TestTotal.func1|");
    expect_in_file(LOGS "g++.txt", "write 8 -: [~Job|/src/b.cc|4|");
    expect_in_file(LOGS "clang++.txt", "write 8 (anonymous namespace)::sum: [(anonymous namespace)"
                                       "::Sum<long, unsigned int>::operator()(unsigned int) const|"
                                       "/src/my src/b.cc|6|clang-cc+d452c|a29eafe9");
    expect_in_file(LOGS "rust.txt", "read 4 r::HITS: [<r::Job as r::Run>::run|/src/r.rs|4|r+");
    for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++)
        expect_in_file(fixtures[i], "]\n");
}

static void other_stacks_stay_out(void **state)
{
    (void)state;
    AUTO_FREE char *text = load(LOGS "gcc.txt");
    expect(text, "write 4 hits: [main|/src/a.c|18|gcc-c+1314|-]\n"
                 "write 4 hits: [work|/src/a.c|8|gcc-c+1258|-]\n"
                 "read 4 -: [main|/src/a.c|19|gcc-c+133c|-]\n"
                 "write 8 -: [free|../../../../src/libsanitizer/tsan/tsan_interceptors_posix.cpp|"
                 "706|libtsan.so.2+47e82|-] [work|/src/a.c|10|gcc-c+1294|-]\n");
    expect(GO_WRITE "a.f()\na.go:1 +0x1\npanic: no\ngoroutine 1 [running]:\na.g()\na.go:2 +0x1\n",
           "write 0 -: [a.f|a.go|1]\nwrite 0 -:\n");
    expect(NATIVE_WRITE "#0 f a.c:1 (a+0x1)\n#0 g a.c:2 (a+0x2)\n#1 h a.c:3 (a+0x3)\n",
           "write 2 -: [f|a.c|1|a+1|-]\nwrite 0 -:\n");
}

static void reads_unusual_frames(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {GO_WRITE "  a.f()\n      C:/Program Files/a.go:3 +0x1", "[a.f|C:/Program Files/a.go|3]"},
        {GO_WRITE "1: a.f()\n1: /my src/a.go:3 +0x1", "[a.f|/my src/a.go|3]"},
        {GO_WRITE "1: a.f()\n2: late /my src/a.go:3 +0x1", "[a.f|/my src/a.go|3]"},
        {GO_WRITE "  a.f()\n      my src/a.go:3 +0x1", "[a.f|my src/a.go|3]"},
        {GO_WRITE "  ?\?()\n      -:0 +0x1", "[-|-|0]"},
        {NATIVE_WRITE "#0 <null> <null> (a+0x1f) (BuildId: ab)", "[-|-|0|a+1f|ab]"},
        {NATIVE_WRITE "#0 ?? ??:? (0x1f)", "[-|-|0]"},
        {NATIVE_WRITE "#0 f <null>:650 (a:x86_64+0x1)", "[f|-|0|a:x86_64+1|-]"},
        {NATIVE_WRITE "#0 f(int) C:\\my src\\a.cc:3:4\n", "[f(int)|C:\\my src\\a.cc|3]"},
        {NATIVE_WRITE "#0 A operator/(A, A) a.cc:3 (a+0x1)", "[A operator/(A, A)|a.cc|3|"},
        {NATIVE_WRITE "#0 f<(lambda at x/a.cc:1:2)> a.h:3 (a+0x1)", "a.cc:1:2)>|a.h|3|"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
        expect_part(cases[i][0], cases[i][1]);
}

static void one_side_is_enough(void **state)
{
    (void)state;
    expect(GO_WRITE "a.f()\na.go:1 +0x1\n" GO_PREVIOUS "[failed to restore the stack]\n"
                    "Goroutine 7 (running) created at:\na.g()\na.go:2 +0x1\n" GO_WRITE,
           "write 0 -: [a.f|a.go|1]\nread 0 -:\n1 incomplete");
    expect("a.go:1 +0x1\n" GO_PREVIOUS "a.g()\na.go:2", "write 0 -:\nread 0 -: [a.g|-|0]\n");
}

static void the_top_four_frames_tell_races_apart(void **state)
{
    (void)state;
#define TOP "a.f()\na.go:1 +0x1\na.f()\na.go:2 +0x1\na.f()\na.go:3 +0x1\na.f()\n"
#define OTHER "a.g()\na.go:9 +0x1\n"
    static const char text[] =
        GO_WRITE TOP "a.go:4 +0x1\n" GO_PREVIOUS OTHER "Read at 0x20 by goroutine 8:\n" OTHER
                     "Previous write at 0x20 by goroutine 9:\n" TOP
                     "a.go:4 +0x1\n" OTHER GO_WRITE TOP "a.go:5 +0x1\n" GO_PREVIOUS OTHER;
    struct sanitizer_log log;
    assert_ok(read_bytes(text, strlen(text), &log));
    assert_int_equal(log.races.count, 2);
    races_free(&log.races);
}

static void errors_name_the_cause(void **state)
{
    (void)state;
    struct sanitizer_log log;
    expect_part("", "ci.log is empty");
    expect_part("ok\n", "ci.log holds no race report");
    expect_part(GO_WRITE, "cut off");
    AUTO_FCLOSE FILE *folder = fopen(LOGS, "r");
    assert_fails_with(sanitizer_log_read(folder, "logs", &log), "cannot read logs");
    AUTO_FCLOSE FILE *endless = fopen("/dev/zero", "r");
    assert_fails_with(sanitizer_log_read(endless, "zero", &log), "larger than 256 MiB");
}

static void too_many_races_are_refused(void **state)
{
    (void)state;
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (int i = 1; i <= SANITIZER_LOG_MAX_RACES; i++)
        fprintf(out, GO_WRITE "a.f()\na.go:%d +0x1\n", i);
    fflush(out);
    expect_part(text, "|1000]");
    fputs(GO_WRITE "a.g()\n", out);
    fclose(out);
    expect_part(text, "more than 1000 different races");
}

/* Each has a number between its two parts. */
static const char *const prefixes[][2] = {
    {NULL, NULL},
    {"2024-01-02T03:04:05.", "Z "},
    {"test (linux, 1.22)\tRun go test ./...\t2024-01-02T03:04:05.", "Z "},
    {"[2024-01-02T03:04:05.", "Z] "},
    {"\033[36mweb-", "  | \033[0m"},
    {"Jan 02 03:04:05 host prog[", "]: "},
    {"[pod/web-", "/app] "},
    {"", ": "},
    {"#12 3.", " "},
    {"> > 2024/01/02 ", " "},
};

static void write_prefix(FILE *out, const char *const prefix[2], uint64_t *seed)
{
    if (prefix[0])
        fprintf(out, "%s%d%s", prefix[0], 1 << random_next(seed) % 20, prefix[1]);
}

static void decorate(FILE *out, const char *text, uint64_t *seed)
{
    static const char *const quotes[] = {"", "", "> ", ">>"};
    static const char *const indents[] = {NULL, "", "\t", "\xc2\xa0 \xc2\xa0", "\033[1;31m "};
    static const char *const ends[] = {"\n", "\r\n", "  \n", "\033[0m\n", "\n\n"};
    static const char *const noise[] = {"a_test.go:12: calling Close()", "caller=a/b.go:12",
                                        "{\"msg\":\"started at:\"}", "=== RUN TestA", "```"};
    const char *const *prefix = PICK(seed, prefixes);
    const char *quote = PICK(seed, quotes), *indent = PICK(seed, indents), *end = PICK(seed, ends);
    fputs(random_next(seed) % 2 ? "\xef\xbb\xbf" : "```text\n", out);
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        if (!*line && random_next(seed) % 2)
            continue;
        if (random_next(seed) % 4 == 0) {
            write_prefix(out, prefix, seed);
            fprintf(out, "%s%s", PICK(seed, noise), end);
        }
        fputs(quote, out);
        write_prefix(out, prefix, seed);
        bool is_indented = indent && *line == ' ';
        fprintf(out, "%s%s%s", is_indented ? indent : "",
                line + (is_indented ? strspn(line, " ") : 0), rest ? end : "");
    }
}

static void decoration_changes_nothing(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        AUTO_FREE char *text = load(PICK(&seed, fixtures));
        AUTO_FREE char *expected = describe(text, strlen(text));
        AUTO_FREE char *decorated = NULL;
        size_t size;
        FILE *out = open_memstream(&decorated, &size);
        decorate(out, text, &seed);
        fclose(out);
        expect(decorated, expected);
    }
}

static void write_event(FILE *out, const char *package, const char *output, size_t size)
{
    json_auto_t *event =
        json_pack("{ss ss ss%}", "Action", "output", "Package", package, "Output", output, size);
    fputs("2024-01-02T03:04:05.1234567Z ", out);
    json_dumpf(event, out, JSON_COMPACT);
    fputs("\r\n", out);
}

static void packages_may_interleave_and_split_lines(void **state)
{
    (void)state;
    AUTO_FREE char *a = load(LOGS "go.txt");
    AUTO_FREE char *b = load(LOGS "gcc.txt");
    AUTO_FREE char *both = xasprintf("%s%s", a, b);
    AUTO_FREE char *expected = describe(both, strlen(both));
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (size_t at = 0; at < MAX(strlen(a), strlen(b)); at += 17) {
        write_event(out, "a", a + at, strnlen(a + at, 17));
        write_event(out, "b", b + at, strnlen(b + at, 17));
    }
    fclose(out);
    expect(text, expected);
}

static void binary_and_long_lines_are_passed_over(void **state)
{
    (void)state;
    enum {
        LONG = 1 << 20
    };
    static const char head[] = NATIVE_WRITE, tail[] = "\n#0 f a.c:1 (a+0x1)";
    AUTO_FREE char *text = xcalloc(sizeof(head) + LONG + sizeof(tail), 1);
    for (const char *filler = "#( \033{"; filler; filler = *filler ? filler + 1 : NULL) {
        char *middle = memset(stpcpy(text, head), *filler, LONG);
        AUTO_FREE char *description = describe(text, stpcpy(middle + LONG, tail) - text);
        assert_contains(description, "[f|a.c|1|");
    }
}

static bool has_frame(const race_vec *races, const struct frame *part)
{
    vec_for_each (race, races) {
        for (int side = 0; side < 2; side++) {
            vec_for_each (frame, &race->accesses[side].stack) {
                if (frame->function == part->function &&
                    (!part->file || (frame->file == part->file && frame->line == part->line)))
                    return true;
            }
        }
    }
    return false;
}

/* Returns whether the piece has a race. */
static bool check_piece(const char *text, size_t size, const race_vec *whole)
{
    struct sanitizer_log log;
    error_free(read_bytes(text, size, &log));
    bool has_race = log.races.count;
    vec_for_each (race, &log.races) {
        for (int side = 0; side < 2; side++) {
            vec_for_each (frame, &race->accesses[side].stack)
                assert_true(has_frame(whole, frame));
        }
    }
    races_free(&log.races);
    return has_race;
}

static void a_cut_invents_no_frame(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++) {
        AUTO_FREE char *text = load(fixtures[i]);
        size_t size = strlen(text), kept = 0;
        struct sanitizer_log whole;
        assert_ok(read_bytes(text, size, &whole));
        for (size_t cut = 1; cut < size; cut++) {
            kept += check_piece(text, cut, &whole.races);
            check_piece(text + cut, size - cut, &whole.races);
        }
        assert_true(kept > size / 2);
        races_free(&whole.races);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_the_tools_print),
        cmocka_unit_test(other_stacks_stay_out),
        cmocka_unit_test(reads_unusual_frames),
        cmocka_unit_test(one_side_is_enough),
        cmocka_unit_test(the_top_four_frames_tell_races_apart),
        cmocka_unit_test(errors_name_the_cause),
        cmocka_unit_test(too_many_races_are_refused),
        cmocka_unit_test(decoration_changes_nothing),
        cmocka_unit_test(packages_may_interleave_and_split_lines),
        cmocka_unit_test(binary_and_long_lines_are_passed_over),
        cmocka_unit_test(a_cut_invents_no_frame),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
