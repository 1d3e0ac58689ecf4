/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How many bytes a probed instruction or call is about to touch. See enum rw_rule. */
#pragma once

#include "thread.h"

#define CHUNK_FLAGS 7
#define CHUNK_IS_MAPPED 2
#define LARGEST_CHUNK (1ULL << 32)

/* A chunk's size counts its header, and the next one's if it has a mapping of its own. */
static __always_inline __u64 heap_block_size(__u64 block, __u64 smallest)
{
    __u64 header = read_word(block - 8), chunk = header & ~CHUNK_FLAGS;
    if (chunk < 32 || chunk > LARGEST_CHUNK)
        return smallest;
    return chunk - (header & CHUNK_IS_MAPPED ? 16 : 8);
}

/* A page that is not in memory cannot be read here, and must not pass for zeros. */
static __always_inline bool counter_is_zero(__u64 address)
{
    __u32 counter;
    return !bpf_probe_read_user(&counter, sizeof(counter), (void *)address) && !counter;
}

static __always_inline __u64 measure_receiver(__u64 method, struct access *access)
{
    const struct rw_extent *written = bpf_map_lookup_elem(&go_methods, &method);
    if (!written)
        return 0;
    access->address += written->displacement;
    return written->size;
}

/* 0 if it touches nothing this time. It may move the access's address. */
static __always_inline __u64 measure(const struct rw_extent *extent, struct access *access)
{
    const __u64 *registers = access->registers;
    __s64 count = rw_register(registers, extent->count);
    switch (extent->rule) {
    case RW_COUNTED:
        return count * extent->size;
    case RW_IF_ANY:
        return count > 0 ? extent->size : 0;
    case RW_IF_SEVERAL:
        return count > 1 ? extent->size : 0;
    case RW_HEAP_BLOCK:
        return heap_block_size(access->address, extent->size);
    case RW_GO_VALUE:
        return read_word(registers[RW_AX]);
    case RW_GO_ELEMENTS:
        return read_word(registers[RW_AX]) *
               (registers[RW_CX] < registers[RW_SI] ? registers[RW_CX] : registers[RW_SI]);
    case RW_GO_SLICE:
        count = read_word(access->address + 8);
        access->address = read_word(access->address);
        return count > 1 ? extent->size : 0;
    case RW_IF_ZERO:
        return counter_is_zero(access->address) ? extent->size : 0;
    case RW_IF_FIRST_ADD:
        return count > 0 && counter_is_zero(access->address) ? extent->size : 0;
    case RW_GO_INTERFACE:
        count = read_word(read_word(access->address) + RW_GO_FIRST_METHOD);
        access->address = read_word(access->address + 8);
        __attribute__((fallthrough));
    case RW_GO_METHOD:
        return measure_receiver(count, access);
    default:
        return extent->size;
    }
}
