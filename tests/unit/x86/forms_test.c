/* The allow-list is only as safe as tests/targets/c/forms.S, which runs it under probes, is whole.
 */
#include "unit/unit.h"

#include <stdio.h>

#include <Zydis/Zydis.h>

#include "base/util.h"
#include "x86/decode.h"

extern const struct {
    const char *name;
    const uint8_t *code;
} forms[]; /* ends with a NULL name */

/* What a kernel goes by when it decides how to run an instruction. */
struct encoding {
    ZydisMnemonic mnemonic;
    unsigned map, opcode, size;
};

static struct encoding tested[4096];
static size_t tested_count;

static struct encoding encoding_of(const uint8_t *code, const struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction raw;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    assert_true(ZYAN_SUCCESS(
        ZydisDecoderDecodeInstruction(&decoder, NULL, code, instruction->length, &raw)));
    return (struct encoding){raw.mnemonic, raw.opcode_map, raw.opcode, instruction->extent.size};
}

static bool is_tested(struct encoding encoding)
{
    for (size_t i = 0; i < tested_count; i++) {
        if (memcmp(&tested[i], &encoding, sizeof(encoding)) == 0)
            return true;
    }
    return false;
}

/* Returns how many of its instructions get a probe. A form ends at its first return or jump. */
static unsigned note_form(const uint8_t *code)
{
    unsigned probed = 0;
    struct instruction instruction = {.flow = FLOW_NEXT};
    for (; instruction.flow != FLOW_STOP && instruction.flow != FLOW_JUMP;
         code += instruction.length) {
        assert_true(decode(code, ZYDIS_MAX_INSTRUCTION_LENGTH, (uintptr_t)code, &instruction));
        if (instruction.probeable && instruction.extent.base != RW_SP) {
            assert_true(tested_count < ARRAY_SIZE(tested));
            tested[tested_count++] = encoding_of(code, &instruction);
            probed++;
        }
    }
    return probed;
}

static void note_forms(void)
{
    tested_count = 0;
    for (size_t i = 0; forms[i].name; i++) {
        unsigned probed = note_form(forms[i].code);
        if (probed != 1)
            fail_msg("form_%s has %u instructions to probe, not one", forms[i].name, probed);
    }
}

static void each_form_has_one_instruction_to_probe(void **state)
{
    (void)state;
    note_forms();
    assert_true(tested_count > 500);
}

/* Tries every opcode, and every operation in a group, on (%rdi). Returns how many have no form. */
static unsigned count_untested(const char *prefix, const char *rex, const char *escape)
{
    unsigned untested = 0;
    for (unsigned number = 0; number < 256 * 8; number++) {
        uint8_t code[ZYDIS_MAX_INSTRUCTION_LENGTH] = {0};
        int length = snprintf((char *)code, sizeof(code), "%s%s%s", prefix, rex, escape);
        code[length] = number / 8;
        code[length + 1] = number % 8 << 3 | 7;
        struct instruction instruction;
        if (!decode(code, sizeof(code), 0x10000, &instruction) || !instruction.probeable ||
            !instruction.writes || is_tested(encoding_of(code, &instruction)))
            continue;
        struct encoding encoding = tested[tested_count++] = encoding_of(code, &instruction);
        print_error("no form for %s of %u bytes, opcode %#x\n",
                    ZydisMnemonicGetString(encoding.mnemonic), encoding.size, encoding.opcode);
        untested++;
    }
    return untested;
}

static void each_store_on_the_allow_list_has_a_form(void **state)
{
    (void)state;
    static const char *const prefixes[] = {"", "\x66", "\xf2", "\xf3"};
    static const char *const escapes[] = {"", "\x0f", "\x0f\x38", "\x0f\x3a"};
    note_forms();
    unsigned untested = 0;
    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        for (size_t k = 0; k < ARRAY_SIZE(escapes); k++)
            untested += count_untested(prefixes[i], "", escapes[k]) +
                        count_untested(prefixes[i], "\x48", escapes[k]);
    }
    assert_int_equal(untested, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_form_has_one_instruction_to_probe),
        cmocka_unit_test(each_store_on_the_allow_list_has_a_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
