#include <endian.h>
#include <inttypes.h>

#include "assemble.h"
#include "x86/listing.h"

/* `condition` speaks of `it`, which is each of the instructions in turn. */
#define assert_each(condition, ...)                               \
    do {                                                          \
        const struct code each[] = {__VA_ARGS__};                 \
        for (size_t i = 0; i < ARRAY_SIZE(each); i++) {           \
            struct instruction it = decoded(each[i]);             \
            if (!(condition))                                     \
                fail_msg("%s: not %s", each[i].text, #condition); \
        }                                                         \
    } while (0)

static void plain_moves_are_probeable(void **state)
{
    (void)state;
    assert_each(it.probeable && it.writes && !it.reads && !it.locked, CODE("mov [rdi], al"),
                CODE("mov [rdi], ax"), CODE("mov [rdi], eax"), CODE("mov [r12+r13*8+64], r9"),
                CODE("mov byte ptr [rdi], 1"), CODE("mov qword ptr [rip+64], -1"),
                CODE("mov [0x1000], eax"), CODE("sete [rdi]"), CODE("setg [rdi]"));
    assert_each(it.probeable && it.writes && !it.reads, CODE("movups [rdi], xmm15"),
                CODE("movupd [rdi], xmm0"), CODE("movaps [rdi], xmm0"), CODE("movapd [rdi], xmm0"),
                CODE("movdqu [rdi], xmm0"), CODE("movdqa [rdi], xmm0"), CODE("movss [rdi], xmm0"),
                CODE("movsd [rdi], xmm0"), CODE("movlps [rdi], xmm0"), CODE("movlpd [rdi], xmm0"),
                CODE("movhps [rdi], xmm0"), CODE("movhpd [rdi], xmm0"), CODE("movd [rdi], xmm0"),
                CODE("movq [rdi], xmm0"));
}

static void unlocked_updates_are_probeable(void **state)
{
    (void)state;
    assert_each(it.probeable && it.writes && it.reads && !it.locked, CODE("add [rdi], eax"),
                CODE("adc [rdi], rax"), CODE("sub qword ptr [rdi], 1"), CODE("sbb [rdi], rax"),
                CODE("inc qword ptr [rip+64]"), CODE("dec byte ptr [rdi]"), CODE("and [rdi], al"),
                CODE("or [rdi], ax"), CODE("xor [rdi], eax"), CODE("neg dword ptr [rdi]"),
                CODE("not dword ptr [rdi]"), CODE("shl qword ptr [rdi], 1"),
                CODE("shr qword ptr [rdi], cl"), CODE("sar qword ptr [rdi], 3"));
}

static void vex_and_evex_stores_are_refused(void **state)
{
    (void)state;
    assert_each(it.writes && !it.probeable, CODE("vmovdqu [rdi], xmm0"), CODE("vmovdqu [r8], ymm0"),
                CODE("vmovdqa [rdi], ymm0"), CODE("vmovd [rdi], xmm0"), CODE("vmovq [rdi], xmm0"),
                CODE("vmovups [rdi], ymm0"), CODE("vmovsd [rdi], xmm0"),
                CODE("vmovups [rdi], zmm0"), CODE("vmovdqu64 [rdi], zmm0"),
                CODE("vmovq [rdi], xmm16"), CODE("kmovw [rdi], k1"));
}

static void string_instructions_are_refused(void **state)
{
    (void)state;
    assert_each(it.string && it.writes && !it.probeable, CODE("rep stosb"), CODE("rep stosq"),
                CODE("rep movsb"), CODE("rep movsq"), CODE("stosd"), CODE("movsq"),
                CODE(".byte 0xa5")); /* movsd, which shares its name with an SSE move */
}

static void atomics_are_locked_and_refused(void **state)
{
    (void)state;
    assert_each(it.locked && it.writes && !it.probeable, CODE("lock add [rdi], eax"),
                CODE("lock inc qword ptr [rip+64]"), CODE("lock or byte ptr [rdi], 1"),
                CODE("lock xadd [rdi], eax"), CODE("lock cmpxchg [rdi], rcx"),
                CODE("lock cmpxchg16b [rdi]"), CODE("xchg [rdi], rax"), CODE("xchg al, [rdi]"));
    assert_each(!it.locked && !it.writes, CODE("xchg rax, rbx"));
}

static void thread_local_stores_are_refused(void **state)
{
    (void)state;
    assert_each(it.thread_local && it.writes && !it.probeable, CODE("mov fs:[-8], rax"),
                CODE("mov gs:[rdi], eax"), CODE("inc dword ptr fs:[rax]"));
}

/* They mean nothing, and assemblers pad with them, but the kernel refuses to probe them. */
static void idle_segment_prefixes_are_refused(void **state)
{
    (void)state;
    assert_each(it.writes && !it.probeable, CODE(".byte 0x2e; mov [rdi], eax"),
                CODE(".byte 0x3e; mov [rdi], eax"), CODE(".byte 0x26; mov [rdi], eax"),
                CODE(".byte 0x36; mov [rdi], eax"));
}

static void other_stores_are_refused(void **state)
{
    (void)state;
    assert_each(it.writes && !it.probeable, CODE("mov [edi], eax"), CODE("mov [rdi], ds"),
                CODE("movabs [0x1122334455667788], rax"), CODE("xrelease mov [rdi], eax"),
                CODE("movq [rdi], mm0"), CODE("movd [rdi], mm0"), CODE("movnti [rdi], eax"),
                CODE("movntdq [rdi], xmm0"), CODE("cmpxchg [rdi], ecx"), CODE("xadd [rdi], eax"),
                CODE("bts [rdi], eax"), CODE("pop qword ptr [rdi]"), CODE("fstp qword ptr [rdi]"),
                CODE("fxsave [rdi]"), CODE("maskmovdqu xmm0, xmm1"));
}

static void what_stores_nothing_is_refused(void **state)
{
    (void)state;
    assert_each(it.reads && !it.writes && !it.probeable, CODE("mov rax, [rdi]"),
                CODE("add eax, [rdi]"), CODE("cmp [rdi], eax"), CODE("movups xmm0, [rdi]"),
                CODE("push qword ptr [rdi]"));
    assert_each(!it.reads && !it.writes && !it.probeable, CODE("mov rax, rdi"), CODE("sete al"),
                CODE("lea rax, [rdi+8]"), CODE("nop dword ptr [rax+rax]"), CODE("push rbp"),
                CODE("pop rbp"), CODE("ret"));
}

static void only_bare_calls_and_jumps_to_a_known_place_are_probeable(void **state)
{
    (void)state;
    assert_each(it.probeable && it.target == START + 256 && !it.writes, CODE("call .+256"),
                CODE("jmp .+256"));
    assert_each(it.probeable && instruction_goes_through_slot(&it), CODE("call [rip+64]"),
                CODE("jmp [rip+64]"));
    assert_each(it.probeable && instruction_called_register(&it) == RW_CX, CODE("call rcx"));
    assert_each(it.probeable && instruction_called_register(&it) == RW_R9, CODE("call r9"));
    assert_each(!it.probeable && !it.target, CODE("notrack call rax"), CODE("bnd jmp [rip+64]"),
                CODE("call [rax+64]"), CODE(".byte 0xff, 0x1d, 0, 0, 0, 0"), CODE("jmp rax"),
                CODE("jmp [rax*8+0x1000]"));
    assert_each(!it.probeable && it.target, CODE("bnd call .+256"), CODE("jne .+256"),
                CODE(".byte 0x67; call .+256"));
}

static void tells_where_control_goes(void **state)
{
    (void)state;
    assert_each(it.flow == FLOW_CALL, CODE("call .-16"), CODE("call [rax]"));
    assert_each(it.flow == FLOW_JUMP, CODE("jmp .-16"), CODE("jmp rax"));
    assert_each(it.flow == FLOW_BRANCH && it.target == START - 16, CODE("jb .-16"),
                CODE("loop .-16"), CODE("jrcxz .-16"));
    assert_each(it.flow == FLOW_STOP && !it.privileged, CODE("ret"), CODE("ud2"), CODE("int3"),
                CODE("hlt"));
    assert_each(it.flow == FLOW_NEXT && !it.privileged, CODE("syscall"), CODE("endbr64"));
    assert_each(it.privileged, CODE("in al, dx"), CODE("outsb"), CODE("wrmsr"));
}

static void marks_accesses_that_may_spare_their_bytes(void **state)
{
    (void)state;
    assert_each(it.inexact, CODE("vmovdqu8 [rdi]%{k1%}, ymm16"),
                CODE("vmovdqu8 ymm16%{k1%}%{z%}, [rdi]"), CODE("vmaskmovps [rdi], ymm1, ymm0"),
                CODE("vpmaskmovd ymm0, ymm1, [rdi]"), CODE("maskmovdqu xmm0, xmm1"),
                CODE("vpgatherdd ymm0, [rdi+ymm1*4], ymm2"), CODE("prefetcht0 [rdi]"),
                CODE("prefetchw [rdi]"), CODE("clflush [rdi]"), CODE("lock or qword ptr [rsp], 0"));
    assert_each(!it.inexact, CODE("lock or qword ptr [rsp], 1"), CODE("vmovdqu8 [rdi], ymm16"),
                CODE("vmovdqu [rdi], ymm0"), CODE("mov [rdi], eax"));
}

static void marks_nil_checks_and_unaligned_vector_moves(void **state)
{
    (void)state;
    assert_each(it.nil_check, CODE("test [rax], al"), CODE("test [r9], al"));
    assert_each(!it.nil_check, CODE("test al, al"), CODE("test [rax], cl"), CODE("test [rdi], eax"),
                CODE("test byte ptr [rax], 1"), CODE("cmp [rax], al"));
    assert_each(it.never_atomic, CODE("movups [rdi], xmm0"), CODE("movdqu xmm0, [rdi]"));
    assert_each(!it.never_atomic, CODE("movaps [rdi], xmm0"), CODE("movdqa [rdi], xmm0"),
                CODE("movq [rdi], xmm0"), CODE("mov [rdi], rax"));
}

static void extent_gives_the_address_and_size(void **state)
{
    (void)state;
    __u64 registers[RW_REGISTERS] = {[RW_DI] = 0x5000, [RW_R9] = 3, [RW_IP] = START};
    const struct {
        struct code code;
        uint64_t address, size;
    } cases[] = {
        {CODE("mov [rdi], al"), 0x5000, 1},
        {CODE("mov [rdi-2], ax"), 0x4ffe, 2},
        {CODE("mov [rdi+r9*8+0x100], rax"), 0x5118, 8},
        {CODE("movups [r9*4+0x2000], xmm0"), 0x200c, 16},
        {CODE("mov dword ptr [rip+64], 7"), START + 10 + 64, 4},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct instruction store = decoded(cases[i].code);
        assert_int_equal(rw_extent_address(&store.extent, registers), cases[i].address);
        assert_int_equal(store.extent.size, cases[i].size);
    }
}

static void numbers_registers_as_dwarf_does(void **state)
{
    (void)state;
    const struct code loads[] = {
        CODE("mov al, [rax]"),  CODE("mov dh, [rdx]"),   CODE("mov cx, [rcx]"),
        CODE("mov ebx, [rbx]"), CODE("mov sil, [rsi]"),  CODE("mov rdi, [rdi]"),
        CODE("mov rbp, [rbp]"), CODE("mov rsp, [rsp]"),  CODE("mov r8b, [r8]"),
        CODE("mov r9w, [r9]"),  CODE("mov r10d, [r10]"), CODE("mov r11, [r11]"),
        CODE("mov r12, [r12]"), CODE("mov r13, [r13]"),  CODE("mov r14, [r14]"),
        CODE("mov r15, [r15]"),
    };
    for (size_t number = 0; number < ARRAY_SIZE(loads); number++) {
        assert_int_equal(decoded(loads[number]).extent.base, number);
        assert_int_equal(decoded(loads[number]).changed, REGISTER_BIT(number));
    }
}

static void follows_pointers_and_constants(void **state)
{
    (void)state;
    assert_each(it.copied == RW_SP, CODE("mov rax, rsp"), CODE("lea rax, [rsp+8]"));
    assert_each(it.copied == RW_ZERO, CODE("mov eax, esp"), CODE("lea eax, [rsp+8]"),
                CODE("mov rax, [rsp]"));
    assert_each(it.constant == START + 7 + 64, CODE("lea rax, [rip+64]"),
                CODE("mov eax, 0x401047"));
}

static void refuses_what_is_cut_short_or_invalid(void **state)
{
    (void)state;
    struct code store = CODE("mov qword ptr [rdi+0x1000], 1");
    struct instruction instruction;
    for (size_t size = 0; size < store.size; size++)
        assert_false(decode(store.bytes, size, START, &instruction));
    assert_false(decode((const uint8_t[]){0x06}, 1, START, &instruction)); /* push es */
}

static void finds_the_instruction_before_an_address_only_at_a_boundary(void **state)
{
    (void)state;
    /* The immediate ends in the bytes of `mov [rdi], eax`, which decoding backward would find. */
    struct code code = CODE("push rbp; mov eax, 0x07890000; mov [rsi], eax");
    const uint64_t starts[] = {[1] = START, [6] = START + 1, [8] = START + 6};
    for (size_t end = 0; end <= code.size; end++) {
        struct instruction found;
        bool is_found = decode_ending_at(code.bytes, START, START + end, &found);
        assert_int_equal(is_found ? found.address : 0, starts[end]);
    }
}

/* Reads the raw bytes, as the kernel does. */
static bool has_hazardous_encoding(const uint8_t *bytes)
{
    while (*bytes == 0x66 || *bytes == 0xf2 || *bytes == 0xf3 || (*bytes & 0xf0) == 0x40)
        bytes++;
    static const uint8_t hazards[] = {
        0xf0, 0x86, 0x87,                   /* lock, xchg */
        0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, /* segments */
        0xc4, 0xc5, 0x62, 0x8f,             /* VEX, EVEX, XOP */
        0xa4, 0xa5, 0xaa, 0xab,             /* strings */
        0x67,                               /* short addresses */
    };
    return memchr(hazards, *bytes, sizeof(hazards));
}

static void no_hazardous_encoding_is_ever_probeable(void **state)
{
    (void)state;
    uint64_t seed = 1;
    int probeable = 0;
    for (int round = 0; round < 100000; round++) {
        uint64_t words[] = {random_next(&seed), random_next(&seed)};
        const uint8_t *bytes = (const uint8_t *)words;
        struct instruction it;
        if (!decode(bytes, sizeof(words), START, &it) || !it.probeable)
            continue;
        if (has_hazardous_encoding(bytes))
            fail_msg("%016" PRIx64, be64toh(words[0]));
        assert_true(it.target || instruction_goes_through_slot(&it) ||
                    instruction_called_register(&it) != RW_ZERO ||
                    (it.writes && it.extent.size >= 1 && it.extent.size <= 16));
        assert_false(it.inexact || it.privileged);
        probeable++;
    }
    assert_true(probeable > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_moves_are_probeable),
        cmocka_unit_test(unlocked_updates_are_probeable),
        cmocka_unit_test(vex_and_evex_stores_are_refused),
        cmocka_unit_test(string_instructions_are_refused),
        cmocka_unit_test(atomics_are_locked_and_refused),
        cmocka_unit_test(thread_local_stores_are_refused),
        cmocka_unit_test(idle_segment_prefixes_are_refused),
        cmocka_unit_test(other_stores_are_refused),
        cmocka_unit_test(what_stores_nothing_is_refused),
        cmocka_unit_test(only_bare_calls_and_jumps_to_a_known_place_are_probeable),
        cmocka_unit_test(tells_where_control_goes),
        cmocka_unit_test(marks_accesses_that_may_spare_their_bytes),
        cmocka_unit_test(marks_nil_checks_and_unaligned_vector_moves),
        cmocka_unit_test(extent_gives_the_address_and_size),
        cmocka_unit_test(numbers_registers_as_dwarf_does),
        cmocka_unit_test(follows_pointers_and_constants),
        cmocka_unit_test(refuses_what_is_cut_short_or_invalid),
        cmocka_unit_test(finds_the_instruction_before_an_address_only_at_a_boundary),
        cmocka_unit_test(no_hazardous_encoding_is_ever_probeable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
