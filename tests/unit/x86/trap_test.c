#include "x86/trap.h"

#include "assemble.h"

#define WATCHED UINT64_C(0x7f0000100000)
#define FAR UINT64_C(0x550000000000)
#define REGISTERS(...) ((__u64[RW_REGISTERS]){__VA_ARGS__})

static struct trapped_access found;

/* Eight bytes are watched. */
static bool explain(struct code code, const __u64 *registers, bool stepped)
{
    found = (struct trapped_access){0};
    return trap_explain(
        &(struct trap){code.bytes, START, code.size, registers, stepped, WATCHED, 8}, &found);
}

/* The trap reports the last instruction, which is one byte long. */
static bool explain_at_end(struct code code, __u64 *registers)
{
    registers[RW_IP] = START + code.size - 1;
    return explain(code, registers, false);
}

static void assert_found(size_t offset, bool is_write, uint64_t address, uint64_t size)
{
    assert_int_equal(found.instruction.address, START + offset);
    assert_int_equal(found.is_write, is_write);
    assert_int_equal(found.address, address);
    assert_int_equal(found.size, size);
}

static void finds_the_access_before_the_reported_address(void **state)
{
    (void)state;
    assert_true(explain_at_end(CODE("nop; mov [rdi+4], eax; ret"), REGISTERS([RW_DI] = WATCHED)));
    assert_found(1, true, WATCHED + 4, 4);
    assert_true(explain_at_end(CODE("movups xmm0, [rdi+rcx*8]; ret"),
                               REGISTERS([RW_DI] = WATCHED - 24, [RW_CX] = 2)));
    assert_found(0, false, WATCHED - 8, 16);
}

static void a_global_is_relative_to_the_end_of_its_instruction(void **state)
{
    (void)state;
    struct code code = CODE("mov dword ptr [rip+8b+0x5000], 1; ret");
    __u64 *registers = REGISTERS([RW_IP] = START + code.size - 1);
    struct trap trap = {code.bytes, START, code.size, registers, false, START + 0x5000, 1};
    assert_true(trap_explain(&trap, &found));
    assert_found(0, true, START + 0x5000, 4);
}

static void a_stepped_instruction_reports_itself(void **state)
{
    (void)state;
    struct code code = CODE("mov eax, [rsi]; mov [rdi], eax; ret");
    __u64 *registers = REGISTERS([RW_SI] = WATCHED, [RW_DI] = WATCHED, [RW_IP] = START + 2);
    assert_true(explain(code, registers, true));
    assert_found(2, true, WATCHED, 4);
    assert_true(explain(code, registers, false));
    assert_found(0, false, WATCHED, 4);
    registers[RW_DI] = FAR;
    assert_false(explain(code, registers, true));
}

static void a_lost_address_falls_back_on_the_watched_bytes(void **state)
{
    (void)state;
    const struct code loads[] = {
        CODE("mov rax, [rax]; ret"),
        CODE("movzx ecx, byte ptr [rdi+rcx]; ret"),
        CODE("mov eax, fs:[-8]; ret"),
    };
    for (size_t i = 0; i < ARRAY_SIZE(loads); i++) {
        assert_true(explain_at_end(loads[i], REGISTERS([RW_AX] = FAR, [RW_CX] = 1)));
        assert_found(0, false, WATCHED, 8);
    }
}

static void an_access_to_other_bytes_explains_nothing(void **state)
{
    (void)state;
    struct code store = CODE("mov [rdi], eax; ret");
    for (int offset = -16; offset <= 16; offset++)
        assert_int_equal(explain_at_end(store, REGISTERS([RW_DI] = WATCHED + offset)),
                         offset > -4 && offset < 8);
    assert_false(explain_at_end(CODE("lea rdi, [rdi]; ret"), REGISTERS([RW_DI] = WATCHED)));
}

static void an_address_off_a_boundary_explains_nothing(void **state)
{
    (void)state;
    struct code code = CODE("mov eax, 0x07890789; ret"); /* hides two `mov [rdi], eax` */
    for (uint64_t ip = START - 2; ip <= START + code.size + 2; ip++)
        assert_false(explain(code, REGISTERS([RW_DI] = WATCHED, [RW_IP] = ip), false));
}

/* The trap reports the callee, so whatever lies before that address did not run. */
static void a_call_through_memory_is_not_blamed_on_other_code(void **state)
{
    (void)state;
    __u64 *registers = REGISTERS([RW_DI] = WATCHED, [RW_IP] = START);
    assert_false(explain(CODE("mov [rdi], eax; ret"), registers, false));
    assert_false(explain_at_end(CODE("call [rdi]; ret"), registers));
    assert_false(explain_at_end(CODE("jmp [rdi]; ret"), registers));
}

static void a_copy_writes_if_its_destination_went_over_the_bytes(void **state)
{
    (void)state;
    const struct {
        uint64_t source, destination;
        bool is_write;
    } cases[] = {
        {FAR, WATCHED + 64, true},           {WATCHED + 64, FAR, false},
        {WATCHED + 4096, WATCHED + 8, true}, {WATCHED + 8, WATCHED + 4096, false},
        {WATCHED - 8, WATCHED + 64, true},   {WATCHED + 64, WATCHED - 8, false},
    };
    struct code code = CODE("nop; rep movsb; ret");
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        __u64 *registers = REGISTERS([RW_SI] = cases[i].source, [RW_DI] = cases[i].destination);
        assert_true(explain_at_end(code, registers));
        assert_found(1, cases[i].is_write, WATCHED, 8);

        registers[RW_IP] = START + 1; /* it has more to copy */
        registers[RW_CX] = 100;
        assert_true(explain(code, registers, false));
        assert_found(1, cases[i].is_write, WATCHED, 8);
    }
    assert_false(explain_at_end(code, REGISTERS([RW_SI] = FAR, [RW_DI] = FAR)));
}

static void a_fill_has_no_source(void **state)
{
    (void)state;
    struct code code = CODE("rep stosq; ret");
    assert_true(explain_at_end(code, REGISTERS([RW_SI] = WATCHED + 8, [RW_DI] = WATCHED + 64)));
    assert_found(0, true, WATCHED, 8);
    assert_false(explain_at_end(code, REGISTERS([RW_SI] = WATCHED + 8, [RW_DI] = FAR)));
}

/* Else an atomic load of a buffer's length would be taken for a plain write to it. */
static void a_fill_that_has_yet_to_start_is_not_blamed_for_the_load_before_it(void **state)
{
    (void)state;
    struct code code = CODE("mov rcx, [rbx]; rep stosb; ret");
    __u64 *registers = REGISTERS([RW_BX] = WATCHED, [RW_DI] = FAR, [RW_IP] = START + 3);
    assert_true(explain(code, registers, false));
    assert_found(0, false, WATCHED, 8);

    registers[RW_DI] = WATCHED + 64;
    if (explain(code, registers, false))
        assert_found(0, false, WATCHED, 8);
}

static void what_is_found_in_random_bytes_touches_the_watched_ones(void **state)
{
    (void)state;
    uint64_t seed = 1;
    int explained = 0;
    for (int round = 0; round < 20000; round++) {
        uint64_t words[] = {random_next(&seed), random_next(&seed)};
        __u64 registers[RW_REGISTERS] = {[RW_IP] = START + random_next(&seed) % 20};
        for (int number = 0; number < RW_IP; number++)
            registers[number] = WATCHED - 16 + random_next(&seed) % 32;
        if (!explain((struct code){"", (uint8_t *)words, sizeof(words)}, registers, round % 2))
            continue;
        const struct instruction *it = &found.instruction;
        assert_true(ranges_overlap(found.address, found.size, WATCHED, 8));
        assert_true(it->address == registers[RW_IP] || instruction_end(it) == registers[RW_IP]);
        assert_true(it->writes || (it->reads && !found.is_write));
        explained++;
    }
    assert_true(explained > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_access_before_the_reported_address),
        cmocka_unit_test(a_global_is_relative_to_the_end_of_its_instruction),
        cmocka_unit_test(a_stepped_instruction_reports_itself),
        cmocka_unit_test(a_lost_address_falls_back_on_the_watched_bytes),
        cmocka_unit_test(an_access_to_other_bytes_explains_nothing),
        cmocka_unit_test(an_address_off_a_boundary_explains_nothing),
        cmocka_unit_test(a_call_through_memory_is_not_blamed_on_other_code),
        cmocka_unit_test(a_copy_writes_if_its_destination_went_over_the_bytes),
        cmocka_unit_test(a_fill_has_no_source),
        cmocka_unit_test(a_fill_that_has_yet_to_start_is_not_blamed_for_the_load_before_it),
        cmocka_unit_test(what_is_found_in_random_bytes_touches_the_watched_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
