#include "x86/origins.h"

#include "unit/x86/assemble.h"

/* Those of DX at the system call. */
static struct origins followed(struct code code)
{
    instruction_vec function = {0};
    struct listing listing = {code.bytes, START, code.size};
    listing_for_each (instruction, &listing)
        vec_push(&function, instruction);
    struct origins origins = origins_in_register(RW_DX);
    vec_for_each (instruction, &function) {
        if (instruction->formula == FORMULA_SYSTEM_CALL)
            origins_follow(&origins, &function, instruction);
    }
    vec_free(&function);
    return origins;
}

static void assert_bits(struct code code, uint32_t known, uint32_t unknown)
{
    struct origins origins = followed(code);
    if (origins_known_bits(&origins) != known || origins.unknown_bits != unknown ||
        origins.pending.mask)
        fail_msg("known %#x, unknown %#x: %s", origins_known_bits(&origins), origins.unknown_bits,
                 code.text);
}

static void constants_come_by_every_path(void **state)
{
    (void)state;
    assert_bits(CODE("mov edx, 4; mov edx, 3; syscall"), 3, 0);
    assert_bits(CODE("mov edx, 4; jz 1f; mov edx, 3; 1: syscall"), 7, 0);
    assert_bits(CODE("mov edx, 1; 1: syscall; mov edx, 4; jmp 1b"), 5, 0);
    assert_bits(CODE("mov edx, 4; jmp rax; 1: syscall; ret"), 4, 0);
    assert_bits(CODE("mov edx, 1; jz 1f; mov edx, 4; call rax; 1: syscall"), 1, 0);
    assert_bits(CODE("mov ebx, 4; call rax; mov edx, ebx; syscall"), 4, 0);
    assert_bits(CODE("mov eax, 4; push rax; push rbx; mov edx, [rsp+8]; syscall"), 4, 0);
}

static void arithmetic_is_followed_or_unknown(void **state)
{
    (void)state;
    assert_bits(CODE("mov eax, 4; xor edx, edx; cmovz edx, eax; syscall"), 4, 0);
    assert_bits(CODE("sbb edx, edx; and edx, -2; add edx, 3; syscall"), 3, 0);
    assert_bits(CODE("sbb edx, edx; and edx, 2; add edx, 3; syscall"), 7, 0);
    assert_bits(CODE("mov edx, [rdi]; and edx, 2; or edx, 1; syscall"), 1, 2);
    assert_bits(CODE("mov edx, [rdi]; and edx, 2; add edx, 3; syscall"), 0, UINT32_MAX);
    assert_bits(CODE("mov edx, 2; shl edx, 1; syscall"), 0, UINT32_MAX);
    assert_bits(CODE("mov eax, 1; call rbx; mov edx, eax; syscall"), 0, UINT32_MAX);
}

static void a_parameter_is_named_as_at_the_entry(void **state)
{
    (void)state;
    struct place spilled =
        followed(
            CODE("push rbp; mov rbp, rsp; mov [rbp-4], esi; call rax; mov edx, [rbp-4]; syscall"))
            .pending;
    assert_true(spilled.mask && !spilled.on_stack && spilled.base == RW_SI);
    struct place pushed =
        followed(CODE("push rbp; mov rbp, rsp; sub rsp, 32; mov edx, [rbp+24]; syscall")).pending;
    assert_true(pushed.mask && pushed.on_stack && pushed.base == RW_SP && pushed.offset == 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(constants_come_by_every_path),
        cmocka_unit_test(arithmetic_is_followed_or_unknown),
        cmocka_unit_test(a_parameter_is_named_as_at_the_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
