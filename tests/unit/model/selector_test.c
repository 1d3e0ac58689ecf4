#include "model/selector.h"

#include <inttypes.h>

#include "base/util.h"
#include "unit/unit.h"

static bool selects_id(const struct selector *selector, uint64_t id)
{
    return selects_race(selector, &(key_vec){&(struct identity_key){KEY_ID, id}, 1, 1});
}

static void a_place_is_read_as_any_report_shows_it(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        bool selects;
    } cases[] = {
        {"libc++.so.1+0x9c41e2", true},
        {"(libc++.so.1+0x9c41e2)", true},
        {"^libc++.so.1+0x009C41E2$", true},
        {"/lib/libc++.so.1+0x9c41e2", true},
        {"libc++.so.1+0x9c41e", false},
        {"libc++.so.1+0x9c41e20", false},
        {"libc++.so.1+0x9c41e2z", false},
        {"libc++.so.1+0x1000000000009c41e2", false},
        {"c++.so.1+0x9c41e2", false},
        {"/usr/libc++.so.1+0x9c41e2", false},
        {"libc++.so.1+0x", false},
        {"+0x9c41e2", false},
        {"^()$", false},
    };
    struct frame frame = {.module = "/lib/libc++.so.1", .module_address = 0x9c41e2};
    struct global global = {.module = frame.module, .module_address = frame.module_address};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct selector selector = selector_parse(cases[i].text);
        assert_int_equal(selects_frame(&selector, &frame), cases[i].selects);
        assert_int_equal(selects_global(&selector, &global), cases[i].selects);
        assert_false(selects_frame(&selector, &(struct frame){0}));
        assert_false(selects_id(&selector, 0));
    }
}

static void an_id_is_selected_by_at_least_its_first_half(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 1000; round++) {
        uint64_t id = random_next(&seed) >> round % 16;
        int digits = 1 + (int)(random_next(&seed) % ID_DIGITS);
        AUTO_FREE char *text = xasprintf("%016" PRIx64, id);
        text[digits] = '\0';
        struct selector selector = selector_parse(text);
        assert_int_equal(selects_id(&selector, id), digits >= ID_DIGITS / 2);
        assert_false(selects_id(&selector, id ^ UINT64_C(1) << 4 * (ID_DIGITS - digits)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_place_is_read_as_any_report_shows_it),
        cmocka_unit_test(an_id_is_selected_by_at_least_its_first_half),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
