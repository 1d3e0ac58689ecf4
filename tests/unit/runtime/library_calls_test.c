#include "runtime/library_calls.h"

#include "unit/unit.h"

#include "base/util.h"

#define GNU_STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"
#define LLVM_STRING "NSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE"

static void assert_at(const struct library_call *call, enum rw_register base, enum rw_rule rule,
                      enum promise promise)
{
    assert_non_null(call);
    assert_int_equal(call->extent.base, base);
    assert_int_equal(call->extent.index, RW_ZERO);
    assert_int_equal(call->extent.rule, rule);
    assert_int_equal(call->promise, promise);
}

static void knows_where_the_c_library_writes_and_how_surely(void **state)
{
    (void)state;
    assert_at(native_call_named("__memcpy_chk"), RW_DI, RW_COUNTED, PROMISE_WRITE);
    assert_at(native_call_named("__stpcpy_chk"), RW_DI, RW_FIXED, PROMISE_WRITE);
    assert_at(native_call_named("snprintf"), RW_DI, RW_IF_ANY, PROMISE_WRITE);
    assert_at(native_call_named("realloc"), RW_DI, RW_HEAP_BLOCK, PROMISE_WRITE);
    assert_at(native_call_named("qsort"), RW_DI, RW_IF_SEVERAL, PROMISE_READ);
    assert_at(native_call_named("read"), RW_SI, RW_IF_ANY, PROMISE_NONE);
    assert_int_equal(native_call_named("memset")->extent.count, RW_DX);
    assert_int_equal(native_call_named("snprintf")->extent.count, RW_SI);
}

static void names_an_operation_alike_in_both_cpp_libraries(void **state)
{
    (void)state;
    const char *assigning[] = {"_Z" GNU_STRING "9_M_assignERKS4_", "_Z" GNU_STRING "aSEOS4_",
                               "_Z" LLVM_STRING "6assignEPKc", "_Z" LLVM_STRING "aSERKS5_"};
    for (size_t i = 0; i < ARRAY_SIZE(assigning); i++)
        assert_string_equal(native_call_named(assigning[i])->operation, "std::string::assign");
    assert_string_equal(native_call_named("_ZdlPvmSt11align_val_t")->operation, "operator delete");
}

static void leaves_out_what_writes_nothing_or_takes_other_arguments(void **state)
{
    (void)state;
    const char *others[] = {
        "memcmp",
        "free_item",
        "readlink",
        "_ZdlPvS_", /* placement delete */
        "_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4findEcm",
        "_Z" GNU_STRING "2atEm",
        "_Z" GNU_STRING "9_M_assignERKS4_.isra.0",
        "",
        NULL,
    };
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_null(native_call_named(others[i]));
    const char *go_others[] = {"runtime.mapaccess1", "bufio.(*ReadWriter).Write", "main.main",
                               "slices.Sorted[go.shape.int]", "sort.SliceIsSorted"};
    for (size_t i = 0; i < ARRAY_SIZE(go_others); i++)
        assert_null(go_call_named(go_others[i]));
}

static void knows_where_go_writes(void **state)
{
    (void)state;
    assert_at(go_call_named("runtime.memmove"), RW_AX, RW_COUNTED, PROMISE_WRITE);
    assert_at(go_call_named("runtime.typedmemmove"), RW_BX, RW_GO_VALUE, PROMISE_WRITE);
    assert_at(go_call_named("runtime.mapassign_faststr"), RW_BX, RW_FIXED, PROMISE_WRITE);
    assert_at(go_call_named("bytes.(*Buffer).WriteString"), RW_AX, RW_FIXED, PROMISE_WRITE);
    assert_at(go_call_named("slices.SortFunc[go.shape.[]int,go.shape.int]"), RW_BX, RW_IF_SEVERAL,
              PROMISE_READ);
}

static void a_close_races_with_a_send_and_an_add_with_a_wait(void **state)
{
    (void)state;
    assert_string_equal(go_call_named("runtime.closechan")->rival->function, "runtime.chansend");
    assert_true(go_is_rival(go_call_named("sync.(*WaitGroup).Add")->rival->function));
    assert_false(go_is_rival("runtime.chanrecv") || go_is_rival("runtime.selectgo"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knows_where_the_c_library_writes_and_how_surely),
        cmocka_unit_test(names_an_operation_alike_in_both_cpp_libraries),
        cmocka_unit_test(leaves_out_what_writes_nothing_or_takes_other_arguments),
        cmocka_unit_test(knows_where_go_writes),
        cmocka_unit_test(a_close_races_with_a_send_and_an_add_with_a_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
