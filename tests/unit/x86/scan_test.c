#include "x86/scan.h"

#include "assemble.h"

/* Label 8 is the start of the code. */
#define ALLOCATE "call 8b+0x1000000-0x401000; "
#define CALL "call 8b+0x10000; "

static struct call_effect effect_of(const void *context, uint64_t target)
{
    (void)context;
    return (struct call_effect){.fresh = target == 0x1000000 ? REGISTER_BIT(RW_AX) : 0};
}

static bool scan_code(struct code code, struct scan *scan)
{
    return scan_function(&(struct scan_request){code.bytes, code.size, START, effect_of, NULL},
                         scan);
}

/* Each store is known by its displacement, which is one digit. */
static void assert_lists(const char *expected, struct code code)
{
    struct scan scan = {0};
    if (!scan_code(code, &scan))
        fail_msg("refused: %s", code.text);
    char listed[16] = "";
    for (size_t i = 0; i < MIN(scan.stores.count, sizeof(listed) - 1); i++)
        listed[i] = '0' + scan.stores.items[i].instruction.extent.displacement;
    scan_free(&scan);
    if (strcmp(listed, expected) != 0)
        fail_msg("lists \"%s\", not \"%s\": %s", listed, expected, code.text);
}

static void assert_refused(struct code code)
{
    struct scan scan = {0};
    assert_true(scan_code(CODE("mov dword ptr [rdi], 1; " CALL "ret"), &scan));
    bool sound = scan_code(code, &scan);
    size_t listed = scan.stores.count + scan.calls.count + scan.constants.count;
    scan_free(&scan);
    if (sound || listed)
        fail_msg("not refused: %s", code.text);
}

static void lists_the_probeable_stores(void **state)
{
    (void)state;
    assert_lists("14", CODE("mov [rdi+1], eax; lock add [rdi+2], eax; vmovdqu [rdi+3], xmm0;"
                            "add [rdi+4], eax; mov eax, [rdi+5]; rep stosb; ret"));
    assert_lists("12", CODE("je 2f; mov [rdi+1], eax; ret; 2: mov [rdi+2], eax; jne 2b; ret"));
}

static void lists_loads_of_one_field_that_another_thread_may_write(void **state)
{
    (void)state;
    struct scan scan = {0};
    assert_true(
        scan_code(CODE("mov eax, [rdi+1]; movups xmm0, [rdi]; mov eax, [rsp]; test [rdi], al;"
                       "mov eax, fs:[8]; cmp dword ptr [rsi+2], 0; lea rax, [rdi]; ret"),
                  &scan));
    assert_int_equal(scan.loads.count, 2);
    assert_int_equal(scan.loads.items[1].instruction.extent.displacement, 2);
    scan_free(&scan);
}

static void a_store_is_global_through_a_pointer_that_came_from_one(void **state)
{
    (void)state;
    struct scan scan = {0};
    assert_true(
        scan_code(CODE("lea rbx, [rip+0x5000]; mov rax, [rip+0x6000]; mov [rax+1], edx;" CALL
                       "mov [rbx+1], edx; mov [rax], edx; mov [rdi], edx;"
                       "mov rbx, [rbx]; mov [rbx], edx; ret"),
                  &scan));
    assert_int_equal(scan.stores.count, 5);
    vec_for_each (store, &scan.stores)
        assert_int_equal(store->is_global, store->instruction.extent.displacement);
    scan_free(&scan);
}

static void lists_calls_tail_calls_and_constants(void **state)
{
    (void)state;
    struct scan scan = {0};
    assert_true(scan_code(
        CODE("lea rdi, [rip+8b+0x5000]; " CALL "call rax; jmp 2f; 2: jmp 8b+0x20000"), &scan));
    assert_int_equal(scan.calls.count, 2);
    assert_int_equal(scan.calls.items[0].instruction.target, START + 0x10000);
    assert_int_equal(scan.calls.items[1].instruction.target, START + 0x20000);
    assert_int_equal(scan.constants.count, 1);
    assert_int_equal(scan.constants.items[0], START + 0x5000);
    scan_free(&scan);
}

static void refuses_bytes_that_are_not_instructions(void **state)
{
    (void)state;
    assert_refused(CODE(""));
    assert_refused(CODE("mov [rdi], eax; ret; .byte 0x06"));
    assert_refused(CODE("mov [rdi], eax; .byte 0x48, 0x89"));
    assert_refused(CODE("mov [rdi], eax; ret; .ascii \"lllll\"")); /* insb */
}

static void refuses_a_jump_into_an_instruction(void **state)
{
    (void)state;
    assert_refused(CODE("mov [rdi], eax; je 2f+1; 2: lock add [rdi], eax; ret"));
    assert_refused(CODE("jmp 2f; .byte 0x89; 2: mov [rdi], eax; nop; nop; nop; nop; ret"));
}

static void refuses_a_function_that_holds_its_own_data(void **state)
{
    (void)state;
    assert_refused(CODE("mov eax, [rip+2f]; mov [rdi], eax; ret; 2: .long 0x07890789"));
    assert_refused(CODE("lea rax, [rip+2f]; jmp rdx; 2: .long 0x07890789"));
    assert_refused(CODE("mov eax, 0x401007; jmp rdx; .long 0x07890789"));
    assert_lists("1", CODE("2: lea rax, [rip+2b]; mov [rdi+1], rax; ret"));
}

static void refuses_data_that_a_call_steps_over(void **state)
{
    (void)state;
    assert_refused(CODE("call 2f; .long 0x07890789; 2: pop rax; ret"));
    assert_lists("1", CODE("2: mov [rdi+1], eax; call 2b; ret"));
}

static void lists_unreached_code_only_behind_a_switch(void **state)
{
    (void)state;
    assert_lists("1", CODE("mov [rdi+1], eax; ret; mov [rdi+2], eax; ret"));
    assert_lists("2", CODE("jmp 2f; mov [rdi+1], eax; 2: mov [rdi+2], eax; ud2; mov [rdi+3], eax"));
    assert_lists("12", CODE("jmp [rax*8+0x500000]; mov [rdi+1], eax; ret; mov [rdi+2], eax; ret"));
}

static void leaves_out_stores_to_the_stack(void **state)
{
    (void)state;
    assert_lists("", CODE("push rbx; mov [rsp+1], eax; mov [rsp+rcx*8+2], eax; ret"));
    assert_lists("", CODE("push rbp; mov rbp, rsp; " CALL "mov [rbp+1], eax; ret"));
    assert_lists("", CODE("mov [rsp+8], rbp; lea rbp, [rsp+8]; " CALL "mov [rbp+1], eax; ret"));
    assert_lists("", CODE("lea rax, [rsp+8]; mov rdx, rax; mov [rdx+1], eax; ret"));
}

static void lists_stores_through_what_may_no_longer_be_the_stack(void **state)
{
    (void)state;
    assert_lists("", CODE("push rbp; xor eax, eax; mov rbp, rsp; " CALL "mov [rbp+1], eax; ret"));
    assert_lists("1", CODE("push rbp; push rbx; mov rbp, rsp; " CALL "mov [rbp+1], eax; ret"));
    assert_lists("1", CODE("push rbp; mov rbp, rdi; mov [rbp+1], eax; ret"));
    assert_lists("1", CODE("lea rax, [rsp+8]; mov rax, [rax]; mov [rax+1], eax; ret"));
    assert_lists("1", CODE("lea rax, [rsp+8]; " CALL "mov [rax+1], eax; ret"));
    assert_lists("1", CODE("je 2f; lea rdi, [rsp+8]; 2: mov [rdi+1], eax; ret"));
}

static void leaves_out_stores_to_a_fresh_object(void **state)
{
    (void)state;
    assert_lists("", CODE(ALLOCATE "mov [rax+1], ecx; mov [rsp], rax; lea rdx, [rax+8];"
                                   "mov [rdx+2], ecx; ret"));
    assert_lists("1", CODE(ALLOCATE "mov [rbx+1], ecx; ret"));
    assert_lists("1", CODE(CALL "mov [rax+1], ecx; ret"));
}

static void lists_stores_to_an_object_that_may_be_published(void **state)
{
    (void)state;
    assert_lists("23", CODE(ALLOCATE "mov [rax+1], ecx; mov [rbx+2], rax; mov [rax+3], ecx; ret"));
    assert_lists("1", CODE(ALLOCATE "mov rdx, rax; xchg [rbx], rdx; mov [rax+1], ecx; ret"));
    assert_lists("1", CODE(ALLOCATE "mov rbx, rax; " CALL "mov [rbx+1], ecx; ret"));
    assert_lists("1", CODE(ALLOCATE "mov rax, [rax]; mov [rax+1], ecx; ret"));
    assert_lists("1", CODE("je 2f; " ALLOCATE "2: mov [rax+1], ecx; ret"));
}

/* Returns how many it listed. The copy is of the exact size, so that an over-read is caught. */
static size_t assert_lists_only_at(const bool *is_start, const uint8_t *bytes, size_t size)
{
    AUTO_FREE uint8_t *copy = memcpy(xcalloc(size, 1), bytes, size);
    struct scan scan = {0};
    scan_code((struct code){.bytes = copy, .size = size}, &scan);
    vec_for_each (call, &scan.calls)
        vec_push(&scan.stores, *call);
    vec_for_each (each, &scan.stores) {
        assert_in_range(instruction_end(&each->instruction), START + 1, START + size);
        assert_true(is_start[each->instruction.address - START]);
    }
    size_t listed = scan.stores.count;
    scan_free(&scan);
    return listed;
}

static void random_bytes_are_listed_only_at_boundaries(void **state)
{
    (void)state;
    uint64_t seed = 1;
    size_t listed = 0;
    for (int round = 0; round < 20000; round++) {
        uint8_t bytes[32];
        bool is_start[sizeof(bytes)] = {0};
        size_t size = 1 + random_next(&seed) % sizeof(bytes);
        for (size_t i = 0; i < size; i++)
            bytes[i] = random_next(&seed);
        struct instruction next;
        for (size_t at = 0; decode(bytes + at, size - at, START + at, &next); at += next.length)
            is_start[at] = true;
        listed += assert_lists_only_at(is_start, bytes, size);
    }
    assert_true(listed > 100);
}

/* Here the boundaries are known from how the code was put together, not from decoding it. */
static void data_that_is_jumped_over_is_never_listed(void **state)
{
    (void)state;
    const struct code pieces[] = {
        CODE("mov [rdi], eax"),      CODE("add qword ptr [rsi+8], 1"), CODE("nop"),
        CODE("mov eax, 0x07890789"), CODE("movups [rdi], xmm0"),       CODE("jne .+2"),
    };
    uint64_t seed = 2;
    size_t listed = 0;
    for (int round = 0; round < 5000; round++) {
        uint8_t bytes[128];
        bool is_start[sizeof(bytes)] = {0};
        size_t size = 0;
        for (int count = 0; count < 8; count++) {
            if (random_next(&seed) % 4 == 0) {
                uint64_t data = random_next(&seed);
                uint8_t length = 1 + random_next(&seed) % sizeof(data);
                bytes[size] = 0xeb; /* jmp */
                bytes[size + 1] = length;
                memcpy(bytes + size + 2, &data, length);
                size += 2 + length;
            }
            struct code piece = pieces[random_next(&seed) % ARRAY_SIZE(pieces)];
            is_start[size] = true;
            memcpy(bytes + size, piece.bytes, piece.size);
            size += piece.size;
        }
        listed += assert_lists_only_at(is_start, bytes, size);
    }
    assert_true(listed > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_the_probeable_stores),
        cmocka_unit_test(lists_loads_of_one_field_that_another_thread_may_write),
        cmocka_unit_test(a_store_is_global_through_a_pointer_that_came_from_one),
        cmocka_unit_test(lists_calls_tail_calls_and_constants),
        cmocka_unit_test(refuses_bytes_that_are_not_instructions),
        cmocka_unit_test(refuses_a_jump_into_an_instruction),
        cmocka_unit_test(refuses_a_function_that_holds_its_own_data),
        cmocka_unit_test(refuses_data_that_a_call_steps_over),
        cmocka_unit_test(lists_unreached_code_only_behind_a_switch),
        cmocka_unit_test(leaves_out_stores_to_the_stack),
        cmocka_unit_test(lists_stores_through_what_may_no_longer_be_the_stack),
        cmocka_unit_test(leaves_out_stores_to_a_fresh_object),
        cmocka_unit_test(lists_stores_to_an_object_that_may_be_published),
        cmocka_unit_test(random_bytes_are_listed_only_at_boundaries),
        cmocka_unit_test(data_that_is_jumped_over_is_never_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
