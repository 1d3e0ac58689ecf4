#include "x86/disassemble.h"

#include <Zydis/Zydis.h>

#include "base/memory.h"

char *disassemble(const struct listing *listing, const struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_ATT);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);

    const uint8_t *bytes = listing->bytes + (instruction->address - listing->start);
    ZydisDecodedInstruction raw;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    char text[128] = "";
    if (ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, instruction->length, &raw, operands)))
        ZydisFormatterFormatInstruction(&formatter, &raw, operands, raw.operand_count_visible, text,
                                        sizeof(text), instruction->address, NULL);
    return xstrdup(text);
}
