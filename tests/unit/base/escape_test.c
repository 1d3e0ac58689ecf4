#include "base/escape.h"

#include <jansson.h>

#include "base/memory.h"
#include "base/util.h"
#include "unit/unit.h"

static void assert_escaped(const char *text, const char *expected)
{
    AUTO_FREE char *escaped = escape_text(text);
    assert_string_equal(escaped, expected);
}

static void keeps_ordinary_text(void **state)
{
    (void)state;
    const char *names[] = {"", "main.(*T).Run·1", "C:\\src\\a.c", "\"%s\"", "世界", "😀"};
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        assert_escaped(names[i], names[i]);
}

static void escapes_what_would_steer_a_terminal(void **state)
{
    (void)state;
    assert_escaped("a\nb\r\t\x7f", "a\\x0ab\\x0d\\x09\\x7f");
    assert_escaped("\x1b[2J", "\\x1b[2J");
    assert_escaped("\xc2\x9b", "\\xc2\\x9b");                               /* CSI */
    assert_escaped("\xe2\x80\xa8", "\\xe2\\x80\\xa8");                      /* line separator */
    assert_escaped((char[]){'\xe2', '\x80', '\xae', 0}, "\\xe2\\x80\\xae"); /* right to left */
}

static void escapes_invalid_utf8(void **state)
{
    (void)state;
    assert_escaped("\xff\x80", "\\xff\\x80");
    assert_escaped("\xc0\xaf", "\\xc0\\xaf");                   /* overlong */
    assert_escaped("\xed\xa0\x80", "\\xed\\xa0\\x80");          /* surrogate */
    assert_escaped("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"); /* beyond Unicode */
    assert_escaped("\xe4\xb8", "\\xe4\\xb8");                   /* cut short */
    assert_escaped("\xe4é", "\\xe4é");
}

static void any_bytes_become_valid_utf8_that_needs_no_more_escaping(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[12] = {0};
        for (size_t i = 0; i + 1 < sizeof(text); i++)
            text[i] = random_next(&seed);
        AUTO_FREE char *escaped = escape_text(text);
        for (const char *c = escaped; *c; c++)
            assert_true((uint8_t)*c >= ' ' && *c != 0x7f);
        json_t *validated = json_string(escaped);
        assert_non_null(validated);
        json_decref(validated);
        assert_escaped(escaped, escaped);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_ordinary_text),
        cmocka_unit_test(escapes_what_would_steer_a_terminal),
        cmocka_unit_test(escapes_invalid_utf8),
        cmocka_unit_test(any_bytes_become_valid_utf8_that_needs_no_more_escaping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
