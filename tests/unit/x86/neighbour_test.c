#include "x86/neighbour.h"

#include "assemble.h"

static struct call_effect no_effect(const void *context, uint64_t target)
{
    (void)context, (void)target;
    return (struct call_effect){0};
}

/* Each store that has a neighbour, as "neighbour's number: base+displacement size". */
static void assert_led(const char *expected, struct code code)
{
    static const char *const names[] = {
        [RW_AX] = "ax", [RW_DX] = "dx", [RW_CX] = "cx", [RW_BX] = "bx",
        [RW_SI] = "si", [RW_DI] = "di", [RW_IP] = "ip", [RW_ZERO] = "0"};
    struct scan scan = {0};
    assert_true(scan_function(&(struct scan_request){code.bytes, code.size, START, no_effect, NULL},
                              &scan));
    led_store_vec stores = neighbours_find(&scan);
    char listed[200] = "", *end = listed;
    vec_for_each (led, &stores) {
        const struct rw_extent *extent = &led->extent;
        uint64_t origin = extent->base == RW_IP ? led->store->instruction.address - START : 0;
        end += sprintf(end, "%s%td: %s%+d", end == listed ? "" : ", ",
                       (const struct scanned *)led->neighbour - scan.steps.items,
                       names[extent->base], extent->displacement + (int)origin);
        if (extent->index != RW_ZERO)
            end += sprintf(end, "+%s*%d", names[extent->index], extent->scale);
        end += sprintf(end, " %d", extent->size);
        if (extent->rule == RW_COUNTED)
            end += sprintf(end, "*%s", names[extent->count]);
    }
    vec_free(&stores);
    scan_free(&scan);
    if (strcmp(listed, expected) != 0)
        fail_msg("\"%s\", not \"%s\": %s", listed, expected, code.text);
}

static void the_nearest_instruction_that_takes_a_probe_leads(void **state)
{
    (void)state;
    assert_led("1: di+8 32", CODE("xor eax, eax; test esi, esi; vpxor xmm0, xmm0, xmm0;"
                                  "vmovdqu [rdi+8], ymm0; ret"));
    assert_led("0: di+0 8", CODE("mov ecx, 1; lock xadd [rdi], rcx; ret"));
    assert_led("0: di+0 4", CODE("mov ecx, 1; xchg [rdi], ecx; ret"));
    assert_led("0: di+64 64", CODE("xor eax, eax; vmovups [rdi+64], zmm0; ret"));
}

static void the_address_is_told_by_the_registers_at_the_neighbour(void **state)
{
    (void)state;
    assert_led("0: bx+8 8", CODE("mov rdi, rbx; vmovsd [rdi+8], xmm0; ret"));
    assert_led("0: bx+24 8", CODE("lea rdi, [rbx+16]; vmovsd [rdi+8], xmm0; ret"));
    assert_led("0: di-24 8", CODE("sub rdi, 32; vmovsd [rdi+8], xmm0; ret"));
    assert_led("0: 0+4104 8", CODE("mov edi, 4096; vmovsd [rdi+8], xmm0; ret"));
    assert_led("0: ip+4104 8", CODE("lea rdi, [rip+8b+4096]; vmovsd [rdi+8], xmm0; ret"));
    assert_led("0: di+0 32", CODE("xor eax, eax; 2: vmovups [rdi+rax*8], ymm0; jne 2b; ret"));
    assert_led("0: di+0+dx*8 32", CODE("mov rax, rdx; vmovups [rdi+rax*8], ymm0; ret"));
}

static void a_string_store_covers_its_count(void **state)
{
    (void)state;
    assert_led("0: di+0 8*cx", CODE("xor eax, eax; rep stosq; ret"));
    assert_led("0: di+0 1*dx", CODE("mov rcx, rdx; rep movsb; ret"));
    assert_led("0: di+0 256", CODE("mov ecx, 32; rep stosq; ret"));
    assert_led("0: di+0 4", CODE("xor eax, eax; movsd; ret"));
    assert_led("", CODE("xor ecx, ecx; rep stosq; ret"));
    assert_led("", CODE("xor eax, eax; shr rcx, 3; rep stosq; ret"));
    assert_led("", CODE("std; xor eax, eax; rep stosq; cld; ret"));
}

static void one_neighbour_stands_for_a_copy_without_gaps(void **state)
{
    (void)state;
    assert_led("0: di+0 96", CODE("xor eax, eax; vmovups [rdi+32], ymm0; vmovups ymm0, [rsi];"
                                  "vmovups [rdi+64], ymm0; vmovups [rdi], ymm0; ret"));
    assert_led("0: ip+4096 64", CODE("xor eax, eax; vmovups [rip+8b+4096], ymm0;"
                                     "vmovups [rip+8b+4128], ymm0; ret"));
    assert_led("0: di+0 32",
               CODE("xor eax, eax; vmovups [rdi], ymm0; vmovups [rdi+40], ymm0; ret"));
    assert_led("0: di+0 32", CODE("xor eax, eax; vmovups [rdi], ymm0; vmovq [rdi+32], xmm0; ret"));
    assert_led("0: di+0 32, 2: si+32 32", CODE("xor eax, eax; vmovups [rdi], ymm0; xor eax, eax;"
                                               "vmovups [rsi+32], ymm0; ret"));
}

static void there_is_none_unless_the_store_surely_follows_at_a_known_address(void **state)
{
    (void)state;
    assert_led("", CODE("vmovups [rdi], ymm0; ret"));
    assert_led("", CODE("test esi, esi; je 2f; vmovups [rdi], ymm0; 2: ret"));
    assert_led("", CODE("xor eax, eax; call 8b+0x10000; vmovups [rbx], ymm0; ret"));
    assert_led("", CODE("xor eax, eax; syscall; vmovups [rdi], ymm0; ret"));
    assert_led("", CODE("xor eax, eax; lock cmpxchg [rsi], ecx; vmovups [rdi], ymm0; ret"));
    assert_led("", CODE("xor eax, eax; push rbx; vmovups [rdi], ymm0; ret"));
    assert_led("", CODE("mov rdi, [rsi]; vmovups [rdi], ymm0; ret"));
    assert_led("", CODE("mov edi, esi; vmovups [rdi], ymm0; ret"));
    assert_led("", CODE("add edi, 8; vmovups [rdi], ymm0; ret"));
    assert_led("", CODE("add rax, 1; vmovups [rdi+rax], ymm0; ret"));
    assert_led("", CODE("xor al, al; vmovups [rdi+rax], ymm0; ret"));
}

static void a_store_that_may_write_nothing_or_elsewhere_gets_none(void **state)
{
    (void)state;
    assert_led("", CODE("xor eax, eax; vmovups [rdi]%{k1%}, zmm0; ret"));
    assert_led("", CODE("xor eax, eax; vmaskmovps [rdi], ymm1, ymm0; ret"));
    assert_led("", CODE("xor eax, eax; lock bts [rdi], rsi; ret"));
    assert_led("", CODE("xor eax, eax; vmovups fs:[rdi], ymm0; ret"));
    assert_led("", CODE("xor eax, eax; vmovups [rsp+8], ymm0; ret"));
}

static void no_thread_is_stopped_within_a_value(void **state)
{
    (void)state;
    struct code code = CODE("xor esi, esi; mov rcx, [rax]; mov rdx, [rax+8]; xchg [rbx], rsi; ret");
    struct scan scan = {0};
    assert_true(scan_function(&(struct scan_request){code.bytes, code.size, START, no_effect, NULL},
                              &scan));
    scan.steps.items[1].is_in_value = scan.steps.items[2].is_in_value = true;
    led_store_vec stores = neighbours_find(&scan);
    assert_int_equal(stores.count, 1);
    vec_for_each (led, &stores)
        assert_int_equal(led->neighbour->address, START);
    vec_free(&stores);
    scan_free(&scan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nearest_instruction_that_takes_a_probe_leads),
        cmocka_unit_test(the_address_is_told_by_the_registers_at_the_neighbour),
        cmocka_unit_test(a_string_store_covers_its_count),
        cmocka_unit_test(one_neighbour_stands_for_a_copy_without_gaps),
        cmocka_unit_test(there_is_none_unless_the_store_surely_follows_at_a_known_address),
        cmocka_unit_test(a_store_that_may_write_nothing_or_elsewhere_gets_none),
        cmocka_unit_test(no_thread_is_stopped_within_a_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
