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

/* How a call's arguments tell what it touches, if anything. `count` is the one in that register. */
enum rw_rule {
    RW_FIXED,
    RW_COUNTED,     /* `count` times its size */
    RW_IF_ANY,      /* nothing unless `count` is positive */
    RW_IF_SEVERAL,  /* or more than one */
    RW_HEAP_BLOCK,  /* the whole of a block that glibc has allocated */
    RW_GO_VALUE,    /* of the type in AX */
    RW_GO_ELEMENTS, /* as many of those as both CX and SI allow */
    RW_GO_SLICE, /* at the start of the slice whose header is at the address, if it has several */
    RW_IF_ZERO,  /* nothing unless the 32-bit counter at the address is 0 */
    RW_IF_FIRST_ADD, /* and `count` is positive */
    RW_GO_METHOD, /* what the method at `count` is known to write in its receiver, at the address */
    RW_GO_INTERFACE, /* the same, for the first method of the interface that is at the address */
};

struct rw_extent {
    __s32 displacement;
    __u16 size;
    __u8 base, index, scale;
    __u8 rule, count;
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
