#include "analysis/triage.h"

#include "unit/unit.h"

#define WRITE(...) (&(struct evidence){.kind = ACCESS_WRITE, __VA_ARGS__})
#define READ(...) (&(struct evidence){.kind = ACCESS_READ, __VA_ARGS__})

static void an_update_is_lost_only_to_another_write(void **state)
{
    (void)state;
    assert_int_equal(triage(WRITE(.updates = true), READ(.updates = true)), RACE_KIND_LOST_UPDATE);
    assert_int_equal(triage(WRITE(), WRITE(.updates = true)), RACE_KIND_LOST_UPDATE);
    assert_int_equal(triage(WRITE(), READ(.updates = true)), RACE_KIND_LOST_UPDATE);
    assert_int_equal(triage(WRITE(.updates = true), READ()), RACE_KIND_UNKNOWN);
}

static void one_equal_word_does_not_excuse_a_torn_value(void **state)
{
    (void)state;
    assert_int_equal(triage(WRITE(.is_multi_word = true, .stores_same_value = true), READ()),
                     RACE_KIND_TORN_VALUE);
}

static void the_same_value_must_be_there_before_the_store(void **state)
{
    (void)state;
    assert_int_equal(triage(WRITE(.stores_same_value = true), READ()), RACE_KIND_SAME_VALUE);
    assert_int_equal(triage(WRITE(.stores_same_value = true), WRITE()), RACE_KIND_UNKNOWN);
    assert_int_equal(triage(WRITE(.stores_same_value = true, .may_be_first = true), READ()),
                     RACE_KIND_UNKNOWN);
}

static void a_flag_is_set_and_tested(void **state)
{
    (void)state;
    assert_int_equal(triage(WRITE(.stores_small_constant = true), READ(.only_tests = true)),
                     RACE_KIND_FLAG);
    assert_int_equal(triage(WRITE(.stores_small_constant = true), READ()), RACE_KIND_UNKNOWN);
    assert_int_equal(triage(WRITE(), READ(.only_tests = true)), RACE_KIND_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_update_is_lost_only_to_another_write),
        cmocka_unit_test(one_equal_word_does_not_excuse_a_torn_value),
        cmocka_unit_test(the_same_value_must_be_there_before_the_store),
        cmocka_unit_test(a_flag_is_set_and_tested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
