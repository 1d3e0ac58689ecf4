#include "analysis/suppressions.h"

#include "analysis/race_keys.h"
#include "analysis/race_table.h"
#include "base/intern.h"
#include "base/util.h"
#include "unit/unit.h"

struct bytes {
    const char *start;
    size_t size;
};

#define BYTES(literal) ((struct bytes){literal, sizeof(literal) - 1})

static struct suppressions parsed(const char *text)
{
    struct suppressions suppressions = {0};
    assert_ok(suppressions_parse(&suppressions, "known", text, strlen(text)));
    return suppressions;
}

static void a_file_reads_the_same_however_it_was_saved(void **state)
{
    (void)state;
    const struct bytes files[] = {
        BYTES("race:é#1\nrace_top:x::y z\n"),
        BYTES("# caf\xe9\r\n\r\nrace:é#1\r\nrace_top:x::y z"),
        BYTES("race:é#1\rmutex:m\rthread:\rsignal:s\rdeadlock:d\rcalled_from_lib:l\rrace_top:x::y "
              "z\r"),
        BYTES("\xef\xbb\xbfrace:é#1\n\xef\xbb\xbfrace_top:x::y z\n"),
        BYTES(" \trace : é#1\xc2\xa0 \n  # why\nrace_top:\tx::y z  # see: the bug\n \n"),
        BYTES("\xff\xfer\0a\0c\0e\0:\0\xe9\0#\0\x31\0\r\0\n\0r\0a\0c\0e\0_\0t\0o\0p\0:\0x\0:\0:"
              "\0y\0 \0z\0"),
        BYTES("\xfe\xff\0r\0a\0c\0e\0:\0\xe9\0#\0\x31\0\n\0r\0a\0c\0e\0_\0t\0o\0p\0:\0x\0:\0:\0y\0 "
              "\0z"),
    };
    for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
        struct suppressions read = {0};
        assert_ok(suppressions_parse(&read, "known", files[i].start, files[i].size));
        assert_int_equal(read.rules.count, 2);
        assert_string_equal(read.rules.items[0].pattern, "é#1");
        assert_string_equal(read.rules.items[1].pattern, "x::y z");
        assert_true(!read.rules.items[0].top_only && read.rules.items[1].top_only);
        suppressions_free(&read);
    }
}

static void a_bad_line_is_named_by_number(void **state)
{
    (void)state;
    const struct {
        struct bytes file;
        const char *error;
    } cases[] = {
        {BYTES("race:a\r\n\r\nbump"), "known, line 3: 'bump' has no type"},
        {BYTES("\r\rRace:a"), "line 3: unknown type 'Race'"},
        {BYTES("\nrace: # none"), "line 2: the pattern is empty"},
        {BYTES("r\0a\0"), "line 1: a NUL byte"},
        {BYTES("\xff\xfer\0a"), "starts as UTF-16"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct suppressions read = {0};
        assert_fails_with(
            suppressions_parse(&read, "known", cases[i].file.start, cases[i].file.size),
            cases[i].error);
        suppressions_free(&read);
    }
}

static void any_bytes_give_clean_patterns_or_an_error(void **state)
{
    (void)state;
    const char *pieces[] = {"race:", "race:", "a", " ", "\r", "\n", "#", ":", "\xff\xfe", "\xc2"};
    for (uint64_t round = 0, seed = 1; round < 5000; round++) {
        char text[128] = "", *end = text;
        for (uint64_t count = random_next(&seed) % 12; count; count--)
            end = stpcpy(end, pieces[random_next(&seed) % ARRAY_SIZE(pieces)]);
        struct suppressions read = {0};
        error_free(suppressions_parse(&read, "known", text, end - text));
        vec_for_each (rule, &read.rules)
            assert_true(!strchr(" #", *rule->pattern) && !ends_with(rule->pattern, " ") &&
                        !strpbrk(rule->pattern, "\r\n"));
        suppressions_free(&read);
    }
}

static struct access access_in(enum access_kind kind, const char *function, const char *caller)
{
    struct access access = {.kind = kind, .size = 8};
    vec_push(&access.stack, (struct frame){.function = intern(function), .line = 1});
    vec_push(&access.stack, (struct frame){.function = intern(caller), .line = 2});
    return access;
}

static void rules_match_frames_and_the_variable(void **state)
{
    (void)state;
    static const struct {
        const char *rule;
        bool matches, matches_store;
    } cases[] = {
        {"race:bump", true, true},
        {"race_top:^bump$", true, true},
        {"race:Bump", false, false},
        {"race:count", true, true},
        {"race_top:count", false, false},
        {"race:serve", true, false},
        {"race:src/*.c$", true, false},
        {"race:libshop.so", true, false},
        {"race:^stats$", true, true},
        {"race:^stats.hits$", true, true},
        {"race:hits[2]", true, true},
        {"race:^stat$", false, false},
        {"race_top:stats", false, false},
        {"race:spawn", false, false},
        {"mutex:bump", false, false},
        {"race_top:fedcba98", true, false},
        {"race:fedcba99", false, false},
        {"race:libshop.so+0x120", true, false},
        {"race_top:libshop.so+0x120", false, false},
        {"race:shop+0x40", true, true},
        {"race_top:shop+0x40", false, false},
    };
    struct access access = access_in(ACCESS_WRITE, "bump", "count");
    access.variable = "stats.hits[2]";
    access.global = (struct global){.module = "/shop", .module_address = 0x40};
    access.stack.items[0].inlined = true;
    vec_push(&access.stack, (struct frame){.function = "serve",
                                           .file = "/src/a.c",
                                           .module = "/lib/libshop.so",
                                           .module_address = 0x120});
    vec_push(&access.created_at, (struct frame){.function = "spawn"});
    key_vec keys = {0};
    identity_add(&keys, KEY_ID, 0xfedcba9876543210);
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct suppressions rules = parsed(cases[i].rule);
        assert_int_equal(suppressions_match(&rules, &keys, (struct access[2]){access}),
                         cases[i].matches);
        assert_int_equal(suppressions_match_store(&rules, &access), cases[i].matches_store);
        suppressions_free(&rules);
    }

    struct suppressions helper = parsed("race_top:memcpy");
    access.via = "memcpy";
    assert_true(suppressions_match(&helper, &keys, (struct access[2]){[1] = access}));
    assert_false(suppressions_match_store(&helper, &access));
    suppressions_free(&helper);

    struct suppressions no_volatile = {.hides_volatile = true};
    assert_false(suppressions_match(&no_volatile, &keys, (struct access[2]){access}));
    access.is_volatile = true;
    assert_true(suppressions_match(&no_volatile, &keys, (struct access[2]){access}));
    vec_free(&keys);
    access_free(&access);
}

static void every_rule_that_matched_nothing_is_listed(void **state)
{
    (void)state;
    struct access accesses[] = {access_in(ACCESS_READ, "get", "serve"),
                                access_in(ACCESS_WRITE, "set", "load")};
    struct suppressions rules = parsed("race:get\nrace:\x1bput\n#\nrace:load\nrace_top:load\n");
    assert_true(suppressions_match(&rules, &(key_vec){0}, accesses));
    char text[256] = "";
    FILE *out = fmemopen(text, sizeof(text), "w");
    suppressions_write_unmatched(out, &rules, "this test");
    fclose(out);
    assert_string_equal(text, "Suppressions that matched nothing in this test:\n"
                              "  known, line 2: race:\\x1bput\n"
                              "  known, line 5: race_top:load\n");
    suppressions_free(&rules);
    access_free(&accesses[0]);
    access_free(&accesses[1]);
}

/* One race: `set` against `get`, twice and confirmed, and against `peek`, once and possible. */
static struct run run_after(const char *text)
{
    struct run run = {0};
    for (int i = 0; i < 3; i++) {
        struct overlap overlap = {
            .accesses = {access_in(ACCESS_READ, "get", "serve"),
                         access_in(ACCESS_WRITE, "set", "load")},
            .judgement.verdict = VERDICT_CONFIRMED,
            .kind = RACE_KIND_TORN_VALUE,
        };
        overlap.accesses[1].variable = i < 2 ? "name" : "ready";
        if (i == 2) {
            overlap.accesses[0].stack.items->function = intern("peek");
            overlap.judgement = (struct judgement){.verdict = VERDICT_POSSIBLE, .reason = "why"};
            overlap.kind = RACE_KIND_FLAG;
        }
        overlap.keys = race_keys_of(overlap.accesses, (struct key_clues[2]){0});
        enum news news;
        race_table_add(&run.races, &overlap, &news);
    }
    struct suppressions rules = parsed(text);
    suppressions_apply(&rules, &run);
    suppressions_free(&rules);
    return run;
}

static void a_recorded_race_goes_only_when_all_its_sightings_do(void **state)
{
    (void)state;
    static const struct {
        const char *rules;
        uint64_t overlaps_left;
    } cases[] = {
        {"", 3},          {"race:other", 3},          {"race:peek", 2}, {"race:ready", 2},
        {"race:get", 1},  {"race:serve", 1},          {"race:name", 1}, {"race_top:set", 0},
        {"race:load", 0}, {"race:get\nrace:peek", 0},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct run run = run_after(cases[i].rules);
        assert_int_equal(run.races.count ? run.races.items->count : 0, cases[i].overlaps_left);
        assert_int_equal(run.stats.overlaps_suppressed, 3 - cases[i].overlaps_left);
        assert_int_equal(run.stats.races_suppressed, 1 - run.races.count);
        races_free(&run.races);
    }
}

static void what_is_left_of_a_race_has_its_own_verdict_and_kind(void **state)
{
    (void)state;
    struct run run = run_after("race:get");
    const struct race *race = run.races.items;
    assert_int_equal(race->verdict, VERDICT_POSSIBLE);
    assert_int_equal(race->kind, RACE_KIND_FLAG);
    assert_string_equal(race->reason, "why");
    assert_string_equal(race_variable(race), "ready");
    assert_true(race->top_frames_only);
    assert_int_equal(race->accesses[0].size, 8);
    assert_int_equal(race->accesses[0].stack.count, 1);
    assert_string_equal(race->accesses[0].stack.items->function, "peek");
    races_free(&run.races);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_bad_line_is_named_by_number),
        cmocka_unit_test(any_bytes_give_clean_patterns_or_an_error),
        cmocka_unit_test(rules_match_frames_and_the_variable),
        cmocka_unit_test(every_rule_that_matched_nothing_is_listed),
        cmocka_unit_test(a_recorded_race_goes_only_when_all_its_sightings_do),
        cmocka_unit_test(what_is_left_of_a_race_has_its_own_verdict_and_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
