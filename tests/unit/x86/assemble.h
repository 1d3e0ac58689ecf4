/* Lets the assembler encode what a test decodes, so that neither is checked against itself. */
#pragma once

#include "base/util.h"
#include "unit/unit.h"
#include "x86/decode.h"

#define START UINT64_C(0x401000) /* where the code is taken to lie */

struct code {
    const char *text;
    const uint8_t *bytes;
    size_t size;
};

/* Intel syntax, with `;` between instructions and `%` before a brace. The code is never run. */
#define CODE(source)                                                                   \
    ({                                                                                 \
        const uint8_t *first, *after;                                                  \
        __asm__(".pushsection .rodata.code, \"a\"; .intel_syntax noprefix; 8: " source \
                "; 9: .att_syntax; .popsection; lea 8b(%%rip), %0; lea 9b(%%rip), %1"  \
                : "=r"(first), "=r"(after));                                           \
        (struct code){source, first, after - first};                                   \
    })

static inline struct instruction decoded(struct code code)
{
    struct instruction instruction = {0};
    if (!decode(code.bytes, code.size, START, &instruction) || instruction.length != code.size)
        fail_msg("not one instruction: %s", code.text);
    return instruction;
}
