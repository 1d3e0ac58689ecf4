#include <jansson.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/formats.h"
#include "unit/recording/sample_run.h"
#include "unit/unit.h"

#define PLAIN "<pre id=\"plain\">"
#define DATA "</pre>\n<script id=\"data\" type=\"application/json\">"
#define END "</script>\n</body>\n</html>\n"

/* The caller frees the page. */
static char *page_with_names(const char *name)
{
    struct run run = sample_run();
    run.info.host = run.info.executable = run.info.pod = name;
    vec_for_each (race, &run.races) {
        struct access *access = &race->accesses[0];
        race->reason = access->variable = access->source_line = access->thread_name = name;
        access->stack.items[0].function = access->stack.items[0].file = name;
    }
    struct digest digest = {0};
    digest_add(&digest, &run);
    digest_finish(&digest);

    char *page;
    size_t size;
    FILE *out = open_memstream(&page, &size);
    assert_ok(html_write(out, &digest, &(struct format_options){0}));
    fclose(out);
    digest_free(&digest);
    return page;
}

static void assert_stays_text(const char *name)
{
    AUTO_FREE char *page = page_with_names(name);
    assert_contains(page, PLAIN);
    const char *data = strchr(strstr(page, PLAIN) + 1, '<');
    assert_true(starts_with(data, DATA));
    data += strlen(DATA);
    const char *end = strchr(data, '<');
    assert_string_equal(end, END);

    json_t *parsed = json_loadb(data, end - data, 0, NULL);
    const char *function;
    assert_int_equal(json_unpack(parsed, "{s[{ss}]}", "frames", "function", &function), 0);
    AUTO_FREE char *expected = escape_text(name);
    assert_string_equal(function, expected);
    json_decref(parsed);
}

static void no_name_makes_a_tag_or_is_changed(void **state)
{
    static const char *const pieces[] = {"</script>", "</pre>", "<!--", "<", "\\",   "\"",
                                         "&lt;",      "u003c",  "\n",   "é", "\xff", "%s"};
    (void)state;
    uint64_t seed = 6;
    for (int round = 0; round < 200; round++) {
        char name[128], *end = name;
        for (uint64_t length = 1 + random_next(&seed) % 8; length > 0; length--)
            end = stpcpy(end, pieces[random_next(&seed) % ARRAY_SIZE(pieces)]);
        assert_stays_text(name);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(no_name_makes_a_tag_or_is_changed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
