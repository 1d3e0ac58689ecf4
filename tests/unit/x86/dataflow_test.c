#include "x86/dataflow.h"

#include "assemble.h"

static struct listing listing_of(struct code code)
{
    return (struct listing){code.bytes, START, code.size};
}

/* Of the first instruction. */
static struct load_uses uses_in(struct code code)
{
    struct listing function = listing_of(code);
    struct instruction load;
    assert_true(decode(code.bytes, code.size, START, &load));
    return dataflow_uses(&function, &load);
}

#define USES(source) uses_in(CODE(source))

static void sees_a_pointer_followed(void **state)
{
    (void)state;
    assert_true(USES("mov rax, [rdi]; inc ecx; mov edx, [rax+8]").dereferenced);
    assert_true(USES("mov rax, [rdi]; call [rax+16]").dereferenced);

    assert_false(USES("mov rax, [rdi]; cmove rax, rsi; mov edx, [rax]").dereferenced);
    assert_false(USES("mov rax, [rdi]; and rax, rsi; mov edx, [rax]").dereferenced);
    assert_false(USES("mov rax, [rdi]; je 1f; mov edx, [rax]; 1:").dereferenced);
    assert_false(USES("mov rax, [rdi]; lea rdx, [rax+8]; prefetcht0 [rax]").dereferenced);
    assert_false(USES("mov rax, [rdi]; mov dl, [rax+0x404000]; mov dl, [rax+rsi]").dereferenced);
    assert_false(USES("movzx eax, byte ptr [rdi]; mov dl, [rax]").dereferenced);
}

static void sees_an_update(void **state)
{
    (void)state;
    assert_true(USES("mov eax, [rdi]; add eax, esi; mov [rdi], eax").updated_at);
    assert_true(USES("1: mov rax, [rip+1b]; lea rcx, [rax+1]; mov [rip+1b], rcx").updated_at);
    assert_true(USES("add esi, [rdi]; mov [rdi], esi").updated_at);

    assert_false(USES("mov eax, [rdi]; mov [rdi], eax").updated_at);
    assert_false(USES("mov eax, [rdi]; inc eax; mov [rdi+4], eax").updated_at);
    assert_false(USES("mov eax, [rdi]; inc eax; add rdi, 4; mov [rdi], eax").updated_at);
    assert_false(USES("mov eax, [rdi]; inc eax; cmove eax, esi; mov [rdi], eax").updated_at);
    assert_false(USES("mov eax, [rdi]; inc eax; call rsi; mov [rdi], eax").updated_at);
}

static void sees_a_branch_on_the_value_alone(void **state)
{
    (void)state;
    struct load_uses uses = USES("cmp byte ptr [rdi], 0; je 1f; nop; 1:");
    assert_true(uses.tested);
    assert_int_equal(uses.paths[0], START + 5);
    assert_int_equal(uses.paths[1], START + 6);
    assert_true(USES("mov al, [rdi]; test al, al; mov ecx, 1; je 1f; 1:").tested);

    assert_false(USES("cmp [rdi], esi; je 1f; 1:").tested);
    assert_false(USES("mov eax, [rdi]; cmp eax, esi; je 1f; 1:").tested);
    assert_false(USES("mov eax, [rdi]; cmp eax, [rsi]; je 1f; 1:").tested);
    assert_false(USES("mov al, [rdi]; test eax, eax; je 1f; 1:").tested);
    assert_false(USES("mov al, [rdi]; test ah, ah; je 1f; 1:").tested);
    assert_false(USES("cmp byte ptr [rdi], 0; sete al; and al, cl; je 1f; 1:").tested);
    assert_false(USES("cmp byte ptr [rdi], 0; ucomisd xmm0, xmm1; je 1f; 1:").tested);
    assert_false(USES("cmp byte ptr [rdi], 0; dec ecx; je 1f; 1:").tested);
    assert_false(USES("cmp byte ptr [rdi], 0; jrcxz 1f; 1:").tested);
}

static bool ends_in_update(struct code code)
{
    struct listing function = listing_of(code);
    struct instruction store;
    assert_true(decode_ending_at(code.bytes, START, START + code.size, &store));
    return dataflow_is_update(&function, &store);
}

static void finds_the_load_behind_a_store(void **state)
{
    (void)state;
    assert_true(ends_in_update(CODE("inc dword ptr [rdi]")));
    assert_true(ends_in_update(CODE("nop; mov eax, [rdi]; dec eax; mov [rdi], eax")));
    assert_false(ends_in_update(CODE("mov eax, [rsi]; dec eax; mov [rdi], eax")));
}

static void follows_a_path_through_jumps(void **state)
{
    (void)state;
    struct instruction end;
    struct listing function = listing_of(CODE("jmp 1f; call rax; 1: pop rbx; ret"));
    assert_true(dataflow_end_of_path(&function, START, &end));
    assert_int_equal(end.flow, FLOW_STOP);
    function = listing_of(CODE("1: jmp 1b"));
    assert_false(dataflow_end_of_path(&function, START, &end));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sees_a_pointer_followed),
        cmocka_unit_test(sees_an_update),
        cmocka_unit_test(sees_a_branch_on_the_value_alone),
        cmocka_unit_test(finds_the_load_behind_a_store),
        cmocka_unit_test(follows_a_path_through_jumps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
