#include "runtime/names.h"

#include "unit/unit.h"

static const char *const list[] = {"free", "pthread_*", NULL};

static void a_name_must_match_whole(void **state)
{
    (void)state;
    assert_true(name_is_in("free", list));
    assert_false(name_is_in("fre", list));
    assert_false(name_is_in("freeze", list));
    assert_false(name_is_in("", list));
    assert_false(name_is_in(NULL, list));
}

static void a_star_makes_a_prefix(void **state)
{
    (void)state;
    assert_true(name_is_in("pthread_", list));
    assert_true(name_is_in("pthread_create", list));
    assert_false(name_is_in("pthread", list));
    assert_false(name_is_in("my_pthread_create", list));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_must_match_whole),
        cmocka_unit_test(a_star_makes_a_prefix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
