/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Counts the threads that are still at work as a hold ends, which is what it has not cost.
 *
 * One that waits for the holder is asleep, or else spins. Arming has interrupted it, so its saved
 * registers say where it was a moment ago. Every doubt counts against the hold.
 */
#pragma once

#include "thread.h"

#define MOST_THREADS_COUNTED 512
#define SPINNERS_UNSEEN 3 /* for each that is seen: they were not armed, or began after that */
#define LONGEST_SPIN_LOOP 20
#define SYS_SCHED_YIELD 24

/* A watchpoint, wherever it is, makes a long string instruction many times slower. */
static __always_inline bool is_in_long_string(__u64 ip, __u64 count)
{
    __u8 code[3] = {};
    if ((__s64)ip < 0)
        bpf_probe_read_kernel(code, sizeof(code), (void *)ip);
    else
        bpf_probe_read_user(code, sizeof(code), (void *)ip);
    bool is_wide = code[1] == 0x48;
    __u8 opcode = (is_wide ? code[2] : code[1]) & ~1;
    return code[0] == 0xf3 && (opcode == 0xa4 || opcode == 0xaa) && count >= (is_wide ? 32 : 256);
}

/* Beside a PAUSE, or ahead of a short jump back. The bytes are not decoded, so a few more match. */
__noinline int is_in_spin_loop(__u64 ip)
{
    __u8 code[2 + LONGEST_SPIN_LOOP] = {};
    bpf_probe_read_user(code, sizeof(code), (void *)(ip - 2));
    for (int at = 0; at + 1 < (int)sizeof(code); at++) {
        int back = -(__s8)code[at + 1];
        bool jumps = code[at] >> 4 == 7 || code[at] == 0xeb;
        if ((code[at] == 0xf3 && code[at + 1] == 0x90) ||
            (jumps && at >= 2 && back >= at && back <= LONGEST_SPIN_LOOP))
            return true;
    }
    return false;
}

struct count {
    struct list_head *head, *node;
    __u64 regs_offset; /* in any thread's kernel stack */
    __s32 workers;
};

/* Returns 1 at the end of the list. */
static long count_thread(__u64 round, struct count *count)
{
    (void)round;
    struct list_head *node = count->node;
    count->node = node = BPF_CORE_READ(node, next);
    if (!node || node == count->head)
        return 1;
    struct task_struct *task =
        (void *)node - bpf_core_field_offset(struct task_struct, thread_node);
    if (task == current_task() || !BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu))
        return 0;

    const struct pt_regs *regs = BPF_CORE_READ(task, stack) + count->regs_offset;
    __u64 ip = read_kernel_word(&regs->rip);
    if (read_kernel_word(&regs->orig_rax) == SYS_SCHED_YIELD || is_in_spin_loop(ip))
        count->workers -= SPINNERS_UNSEEN;
    else
        count->workers += !is_in_long_string(ip, read_kernel_word(&regs->rcx));
    return 0;
}

/* Negative if many spin. */
__noinline __s64 count_workers(void)
{
    struct task_struct *task = current_task();
    if (!bpf_core_field_exists(task->on_cpu))
        return 0;
    struct signal_struct *signal = BPF_CORE_READ(task, signal);
    struct count count = {.head = &signal->thread_head, .node = &signal->thread_head};

    /* The verifier allows no arithmetic on this pointer until it has been copied. */
    long regs = bpf_task_pt_regs(bpf_get_current_task_btf());
    count.regs_offset = read_kernel_word(&regs) - (__u64)BPF_CORE_READ(task, stack);

    bpf_loop(MOST_THREADS_COUNTED, count_thread, &count, 0);
    return count.workers;
}

/* As a spin ends, if it was armed in time. */
static __always_inline void credit_workers(__u64 began_ns)
{
    __u64 ended_ns = bpf_ktime_get_ns();
    __sync_fetch_and_add(&shared.worked_ns, count_workers() * (ended_ns - began_ns));
    __sync_fetch_and_add(&shared.spun_ns, bpf_ktime_get_ns() - ended_ns);
}
