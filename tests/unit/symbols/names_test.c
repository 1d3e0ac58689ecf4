#include "symbols/names.h"
#include "unit/unit.h"

static void drops_what_changes_between_builds(void **state)
{
    (void)state;
    assert_null(readable_name(NULL));
    assert_string_equal(readable_name("flush.constprop.0.isra.0"), "flush");
    assert_string_equal(readable_name("flush.llvm.8123"), "flush");
    assert_string_equal(readable_name("memcpy@@GLIBC_2.14"), "memcpy");
    assert_string_equal(readable_name("main.partition"), "main.partition");
    assert_string_equal(readable_name("_ZN6server5Stats5countEi.cold"), "server::Stats::count");
    assert_string_equal(readable_name("_ZN3app4work17h0123456789abcdefE.llvm.7"), "app::work");
    assert_string_equal(readable_name("_RNvCs1234_3app4work"), "app::work");
    assert_string_equal(readable_name("_Zbroken"), "_Zbroken");
}

static void only_a_cplusplus_function_has_a_signature(void **state)
{
    (void)state;
    assert_string_equal(readable_signature("_ZNK4Cart3addEiPKc.cold"),
                        "Cart::add(int, char const*) const");
    assert_null(readable_signature(NULL));
    assert_null(readable_signature("flush"));
    assert_null(readable_signature("_ZN4Cart5totalE"));
    assert_null(readable_signature("_ZN3app4work17h0123456789abcdefE"));
}

static void cuts_off_a_name_that_doubles_at_every_step(void **state)
{
    (void)state;
    char symbol[512], *end = stpcpy(symbol, "_Z1fI1pIiiE");
    for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *id; id++)
        end = mempcpy(end, (char[]){'S', '0', '_', 'I', 'S', *id, '_', 'S', *id, '_', 'E'}, 11);
    stpcpy(end, "Evv");
    assert_contains(readable_name(symbol), "f<p<int, int>, p<p<int, int>");
    assert_in_range(strlen(readable_name(symbol)), 1000, 4096);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drops_what_changes_between_builds),
        cmocka_unit_test(only_a_cplusplus_function_has_a_signature),
        cmocka_unit_test(cuts_off_a_name_that_doubles_at_every_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
