#include "base/units.h"
#include "base/util.h"
#include "tree/choice.h"
#include "tree/shared_set.h"
#include "tree/tree_budget.h"
#include "unit/unit.h"

static void the_portions_add_up_to_one_budget(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 1000; round++) {
        struct tree_usage usages[8];
        size_t count = 1 + round % ARRAY_SIZE(usages);
        int64_t used_ns = 0;
        for (size_t i = 0; i < count; i++) {
            usages[i].target_cpu_ns =
                (int64_t)(random_next(&seed) % (round % 3 ? SECOND / 8 : 4 * SECOND));
            used_ns += usages[i].target_cpu_ns;
        }
        struct tree_budget budget;
        tree_budget_init(&budget, 0.02, false);
        tree_budget_review(&budget, SECOND, 0, usages, count);
        double earned_on_ns = 0;
        for (size_t i = 0; i < count; i++)
            earned_on_ns += usages[i].portion * (double)MAX(SECOND, usages[i].target_cpu_ns);
        assert_in_range(100 * earned_on_ns / (double)MAX(SECOND, used_ns), 99, 108);
    }
}

static void another_sampler_waits_until_the_last_is_paid_for(void **state)
{
    (void)state;
    struct tree_budget budget;
    tree_budget_init(&budget, 0.02, false);
    assert_true(tree_budget_allows(&budget, 3));
    assert_false(tree_budget_allows(&budget, 4));
    tree_budget_charge(&budget, 300 * MILLISECOND);
    tree_budget_review(&budget, 4 * SECOND, 0, NULL, 0);
    assert_false(tree_budget_allows(&budget, 0));
    tree_budget_review(&budget, 3600 * SECOND, 0, NULL, 0);
    assert_int_equal(budget.balance_ns, budget.advance_ns);
}

static bool is_chosen(const char *path, bool is_root)
{
    return program_is_chosen(&(pattern_vec){0}, &(pattern_vec){0}, path, is_root);
}

static void build_tools_are_left_out_unless_they_are_named(void **state)
{
    (void)state;
    assert_false(is_chosen("/usr/lib/go/bin/go", true));
    assert_false(is_chosen("/usr/lib/go/pkg/tool/linux_amd64/link", false));
    assert_false(is_chosen("/usr/bin/clang-14", false));
    assert_true(is_chosen("/usr/bin/clang-14", true));
    assert_true(is_chosen("/src/clang-tools/go/link", false));
    assert_true(is_chosen("/tmp/go-build1/b001/go.test", false));

    pattern_vec cargo = {(const char *[]){"^cargo$"}, 1, 1}, none = {0};
    assert_true(program_is_chosen(&cargo, &none, "/src/cargo", false));
    assert_false(program_is_chosen(&cargo, &none, "/cargo/server", true));
    assert_false(program_is_chosen(&cargo, &cargo, "/src/cargo", false));
}

static void a_full_set_takes_the_rest_for_new(void **state)
{
    (void)state;
    static struct shared_set set;
    for (uint64_t key = 0; key < 2 * ARRAY_SIZE(set.keys); key++) {
        assert_false(shared_set_has(&set, key));
        assert_true(shared_set_add(&set, key));
    }
    for (uint64_t key = 0; key < ARRAY_SIZE(set.keys) / 2; key++)
        assert_true(shared_set_has(&set, key) && !shared_set_add(&set, key));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_portions_add_up_to_one_budget),
        cmocka_unit_test(another_sampler_waits_until_the_last_is_paid_for),
        cmocka_unit_test(build_tools_are_left_out_unless_they_are_named),
        cmocka_unit_test(a_full_set_takes_the_rest_for_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
