#include "runtime/go_values.h"

#include "runtime/code.h"
#include "runtime/go.h"
#include "runtime/native.h"
#include "unit/symbols/native_fixture.h"

static struct call_effect effect_of(const void *image, uint64_t target)
{
    return go_call_effect(native_callee(image, target));
}

static go_value_vec values_of(struct image *image, const struct function *function,
                              struct scan *scan)
{
    const uint8_t *code = image_bytes(image, function->start, function->size);
    struct scan_request request = {code, function->size, function->start, effect_of, image};
    return scan_function(&request, scan) ? go_values_take(image, scan) : (go_value_vec){0};
}

static void a_string_is_one_value_and_separate_fields_are_none(void **state)
{
    struct scan scan = {0};
    go_value_vec values =
        values_of(*state, function_named(*state, "flag.(*stringValue).Set"), &scan);
    assert_true(values.count == 1 && scan.stores.count == 0);
    vec_for_each (value, &values) {
        assert_true(value->whole.displacement == 0 && value->whole.size == 16);
        assert_true(value->last_word.displacement == 0 && value->last_word.size == 8);
        assert_true(value->lead);
    }
    vec_free(&values);

    values = values_of(*state, function_named(*state, "bytes.(*Buffer).Reset"), &scan);
    assert_true(values.count == 0 && scan.stores.count == 3);
    scan_free(&scan);
}

static bool is_steppable_at(const struct scan *scan, uint64_t address)
{
    vec_for_each (step, &scan->steps) {
        if (step->instruction.address == address)
            return step->instruction.steppable;
    }
    return false;
}

static void a_probe_ahead_of_a_value_is_on_an_instruction_that_bears_it(void **state)
{
    struct scan scan = {0};
    size_t count, leads = 0;
    const struct function *functions = image_functions(*state, &count);
    for (size_t i = 0; i < count; i += 16) {
        go_value_vec values = values_of(*state, &functions[i], &scan);
        vec_for_each (value, &values) {
            assert_true(!value->lead ||
                        is_steppable_at(&scan, value->first->instruction.address - value->lead));
            leads += value->lead > 0;
        }
        vec_free(&values);
    }
    assert_true(leads > 500);
    scan_free(&scan);
}

/* append() stores a new capacity, tests the barrier's flag, and stores the pointer. */
static bool is_capacity_before_pointer(const struct scanned *step, const struct scanned *last)
{
    if (step + 3 > last)
        return false;
    const struct rw_extent *capacity = &step[0].instruction.extent,
                           *pointer = &step[3].instruction.extent;
    return step[1].instruction.extent.base == RW_IP && step[2].instruction.flow == FLOW_BRANCH &&
           step[3].instruction.writes && capacity->base == RW_DI && pointer->base == RW_DI &&
           capacity->displacement == 16 && pointer->displacement == 0;
}

static void padding_in_a_function_with_a_switch_splits_no_value(void **state)
{
    struct scan scan = {0};
    size_t count, appends = 0;
    for (const struct function *function = image_functions(*state, &count); count--; function++) {
        if (!function->is_go || !starts_with(function->name, "fmt."))
            continue;
        go_value_vec values = values_of(*state, function, &scan);
        vec_for_each (step, &scan.steps) {
            if (!is_capacity_before_pointer(step, vec_last(&scan.steps)))
                continue;
            appends++;
            vec_for_each (store, &scan.stores)
                assert_int_not_equal(store->instruction.address, step->instruction.address);
        }
        vec_free(&values);
    }
    assert_true(appends > 10);
    scan_free(&scan);
}

static size_t count_loads(struct image *image, const char *name)
{
    struct scan scan = {0};
    go_value_vec values = values_of(image, function_named(image, name), &scan);
    size_t count = scan.loads.count;
    vec_free(&values);
    scan_free(&scan);
    return count;
}

static void a_lone_word_may_be_held_as_it_is_read_but_no_word_of_a_value(void **state)
{
    assert_int_equal(count_loads(*state, "flag.(*intValue).String"), 1);
    assert_int_equal(count_loads(*state, "flag.(*stringValue).String"), 0);
    /* Its one load is of the write barrier's flag, between the string's two stores. */
    assert_int_equal(count_loads(*state, "flag.(*stringValue).Set"), 0);
}

static size_t count_loads_in(struct image *image, const uint8_t *code, size_t size)
{
    struct scan scan = {0};
    assert_true(scan_function(&(struct scan_request){code, size, 0, effect_of, image}, &scan));
    assert_int_equal(go_values_take(image, &scan).count, 0);
    size_t count = scan.loads.count;
    scan_free(&scan);
    return count;
}

static void a_pointer_is_no_one_value_with_a_word_that_it_points_to(void **state)
{
    /* mov 0x10(%rax),%rcx; mov 0x8(%rcx),%rbx; ret. Then with %rcx a copy of %rax in between. */
    static const uint8_t followed[] = {0x48, 0x8b, 0x48, 0x10, 0x48, 0x8b, 0x59, 0x08, 0xc3};
    static const uint8_t replaced[] = {0x48, 0x8b, 0x48, 0x10, 0x48, 0x89,
                                       0xc1, 0x48, 0x8b, 0x59, 0x08, 0xc3};
    assert_int_equal(count_loads_in(*state, followed, sizeof(followed)), 2);
    assert_int_equal(count_loads_in(*state, replaced, sizeof(replaced)), 0);
}

/* Counts the loads that may be held, and test a word for zero just before one `gap` bytes on is
 * read. */
static size_t count_tests_for_zero(struct image *image, int gap)
{
    size_t count = 0, function_count;
    const struct function *functions = image_functions(image, &function_count);
    for (size_t i = 0; i < function_count; i++) {
        if (!starts_with(functions[i].name ?: "", "net/") || functions[i].is_go_assembly)
            continue;
        struct scan scan = {0};
        go_value_vec values = values_of(image, &functions[i], &scan);
        struct listing code = code_of(image, &functions[i]);
        vec_for_each (load, &scan.loads) {
            const struct instruction *test = &load->instruction;
            struct instruction branch, next;
            count += test->operation == OPERATION_COMPARE && !test->inputs && !test->constant &&
                     test->extent.size == 8 &&
                     listing_decode(&code, instruction_end(test), &branch) &&
                     branch.flow == FLOW_BRANCH &&
                     listing_decode(&code, instruction_end(&branch), &next) && next.reads &&
                     next.extent.size == 8 && next.extent.base == test->extent.base &&
                     next.extent.displacement == test->extent.displacement + gap;
        }
        vec_free(&values);
        scan_free(&scan);
    }
    return count;
}

static void a_test_for_nil_may_be_held_but_not_that_of_a_length(void **state)
{
    assert_true(count_tests_for_zero(*state, 8) > 0);
    assert_int_equal(count_tests_for_zero(*state, -8), 0);
}

static int open_program(void **state)
{
    *state = open_path("/usr/bin/caddy");
    return 0;
}

static int close_program(void **state)
{
    image_close(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_string_is_one_value_and_separate_fields_are_none),
        cmocka_unit_test(a_probe_ahead_of_a_value_is_on_an_instruction_that_bears_it),
        cmocka_unit_test(padding_in_a_function_with_a_switch_splits_no_value),
        cmocka_unit_test(a_lone_word_may_be_held_as_it_is_read_but_no_word_of_a_value),
        cmocka_unit_test(a_pointer_is_no_one_value_with_a_word_that_it_points_to),
        cmocka_unit_test(a_test_for_nil_may_be_held_but_not_that_of_a_length),
    };
    return cmocka_run_group_tests(tests, open_program, close_program);
}
