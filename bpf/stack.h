/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Keeps a uprobe's program on its thread's own kernel stack.
 *
 * From Linux 6.13, a tracing program with a frame of 64 bytes or more is given a private stack, one
 * for each CPU. That is sound for the other programs here, which run with interrupts off and never
 * inside themselves. But a uprobe's can be preempted, and the next thread to hit a probe on that
 * CPU then runs in the same frame. The first resumes with the other's values where the verifier
 * has proved indexes and pointers to be, and can read or write anywhere in the kernel.
 */
#pragma once

#include "maps.h"

#define KERNEL_STACK_BYTES 32768 /* with KASAN; else half of it */

/* Always empty. */
struct {
    __uint(type, BPF_MAP_TYPE_PROG_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} no_programs SEC(".maps");

/*
 * A program that has a tail call gets no private stack, and this one falls through. No kernel
 * promises that, so the result is checked: `regs` are saved at the top of the thread's stack.
 */
static __always_inline bool stay_on_thread_stack(struct pt_regs *regs)
{
    bpf_tail_call(regs, &no_programs, 0);
    __u64 depth = (__u64)regs;
    asm volatile("%0 -= r10" : "+r"(depth)); /* the frame pointer */
    return depth < KERNEL_STACK_BYTES;
}
