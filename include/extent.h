/* The bytes that an instruction touches, as a recipe to be filled in from a thread's registers. */
#pragma once

#include <linux/types.h>

/* x86-64, in DWARF's order. RW_ZERO stands for "no register", and always holds 0. */
enum rw_register {
    RW_AX,
    RW_DX,
    RW_CX,
    RW_BX,
    RW_SI,
    RW_DI,
    RW_BP,
    RW_SP,
    RW_R8,
    RW_R9,
    RW_R10,
    RW_R11,
    RW_R12,
    RW_R13,
    RW_R14,
    RW_R15,
    RW_IP, /* of the instruction's first byte */
    RW_ZERO,
    RW_REGISTERS,
};

struct rw_extent {
    __s32 displacement;
    __u16 size;
    __u8 base, index, scale;
    /*
     * A copy helper takes its length in registers. `type` points to a word that replaces `size`,
     * and the smaller of `counts` multiplies it. RW_ZERO leaves either out.
     */
    __u8 type, counts[2];
};

static inline __attribute__((always_inline, unused)) __u64 rw_register(const __u64 *registers,
                                                                       __u64 number)
{
    return number < RW_REGISTERS ? registers[number] : 0;
}

static inline __attribute__((always_inline, unused)) __u64
rw_extent_address(const struct rw_extent *extent, const __u64 *registers)
{
    return rw_register(registers, extent->base) +
           rw_register(registers, extent->index) * extent->scale + extent->displacement;
}
