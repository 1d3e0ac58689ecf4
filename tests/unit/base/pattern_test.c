#include "base/pattern.h"

#include "base/memory.h"
#include "base/util.h"
#include "unit/unit.h"

static void matches_a_substring_with_stars_and_anchors(void **state)
{
    (void)state;
    const char *name = "net/http.(*Server).Serve";
    const char *hits[] = {"", "http", "^net/", "Serve$", "^net*Serve$", "(*Server)", "h*S*S"};
    const char *misses[] = {"HTTP", "^http", "Server$", "Serve*http", "net.http", "^$", "S?rve"};
    for (size_t i = 0; i < ARRAY_SIZE(hits); i++)
        assert_true(pattern_matches(hits[i], name));
    for (size_t i = 0; i < ARRAY_SIZE(misses); i++)
        assert_false(pattern_matches(misses[i], name));
    assert_false(pattern_matches("*", NULL));
}

static bool matches_here(const char *pattern, const char *text)
{
    if (!*pattern)
        return true;
    if (strcmp(pattern, "$") == 0)
        return !*text;
    if (*pattern == '*')
        return matches_here(pattern + 1, text) || (*text && matches_here(pattern, text + 1));
    return *pattern == *text && matches_here(pattern + 1, text + 1);
}

static bool matches_by_backtracking(const char *pattern, const char *text)
{
    if (*pattern == '^')
        return matches_here(pattern + 1, text);
    return matches_here(pattern, text) || (*text && matches_by_backtracking(pattern, text + 1));
}

static char *random_text(uint64_t *seed, const char *alphabet, size_t longest)
{
    size_t length = random_next(seed) % (longest + 1);
    char *text = xcalloc(length + 1, 1);
    for (size_t i = 0; i < length; i++)
        text[i] = alphabet[random_next(seed) % strlen(alphabet)];
    return text;
}

static void agrees_with_a_backtracking_matcher(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 50000; round++) {
        AUTO_FREE char *pattern = random_text(&seed, "aabb**^$", 6);
        AUTO_FREE char *text = random_text(&seed, "aaaabbbb*^$", 8);
        if (pattern_matches(pattern, text) != matches_by_backtracking(pattern, text))
            fail_msg("\"%s\" on \"%s\"", pattern, text);
    }
}

#define assert_suggests(expected, wanted_name, ...)                 \
    do {                                                            \
        const char *names[] = {__VA_ARGS__};                        \
        struct suggestions suggestions = {.wanted = (wanted_name)}; \
        for (size_t i = 0; i < ARRAY_SIZE(names); i++)              \
            suggestions_offer(&suggestions, names[i]);              \
        AUTO_FREE char *text = suggestions_text(&suggestions);      \
        assert_string_equal(text, expected);                        \
    } while (0)

static void suggests_names_that_hold_a_near_miss(void **state)
{
    (void)state;
    assert_suggests("; did you mean proxy.fillHost?", "filHost", "main.main", "proxy.fillHost");
    assert_suggests("; did you mean proxy.fillHost?", "FILLHOST", NULL, "proxy.fillHost");
    assert_suggests("", "fillHost", "main.main", "net.Dial", "", NULL);
}

static void suggests_the_nearest_and_then_the_shortest_once_each(void **state)
{
    (void)state;
    assert_suggests("; did you mean long.Counter or county?", "counter", "county", "long.Counter",
                    "county", "long.Counter");
    assert_suggests("; did you mean Counter, a.Counter or ab.Counter?", "counter", "county",
                    "abc.Counter", "a.Counter", "ab.Counter", "Counter", "abc.Counter");
}

static void a_very_long_pattern_still_gets_suggestions(void **state)
{
    (void)state;
    char name[1000] = "";
    memset(name, 'a', sizeof(name) - 1);
    struct suggestions suggestions = {.wanted = name};
    suggestions_offer(&suggestions, "b");
    suggestions_offer(&suggestions, name + 1);
    assert_ptr_equal(suggestions.best[0].name, name + 1);
    assert_null(suggestions.best[1].name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_a_substring_with_stars_and_anchors),
        cmocka_unit_test(agrees_with_a_backtracking_matcher),
        cmocka_unit_test(suggests_names_that_hold_a_near_miss),
        cmocka_unit_test(suggests_the_nearest_and_then_the_shortest_once_each),
        cmocka_unit_test(a_very_long_pattern_still_gets_suggestions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
