/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Lets a hold cover the threads that were waiting for its CPU.
 *
 * A thread that wakes during a spin is often queued behind it, and so cannot come until the spin is
 * over. But the holder is then likely to be preempted on its way out of the probe. For as long as
 * it is shown to be off the CPU, and about to make the same access, it is as good as spinning.
 */
#pragma once

#include "thread.h"

#define GENERAL_REGISTERS 15 /* at the start of pt_regs; without the stack pointer */
#define SAVED(name) (1 << offsetof(struct pt_regs, name) / sizeof(__u64))

/* One more at each switch, and another number for a thread that takes a dead one's place. */
static __always_inline __u64 switches_of(const struct task_struct *task)
{
    return BPF_CORE_READ(task, start_time) + BPF_CORE_READ(task, nvcsw) +
           BPF_CORE_READ(task, nivcsw);
}

__noinline __u64 digest_registers(__u64 regs, __u32 ignored)
{
    __u64 digest = 0;
    for (__u32 word = 0; word < GENERAL_REGISTERS; word++) {
        __u64 kept = (__u64)(ignored >> word & 1) - 1;
        digest = (digest + (read_kernel_word((__u64 *)regs + word) & kept)) * 0x9e3779b97f4a7c15;
    }
    return digest;
}

/* To step an instruction that names a global, the kernel borrows a register: for a call, SI. */
static __always_inline void holder_note(struct rw_holder *holder, const struct rw_site *site,
                                        const struct pt_regs *regs)
{
    const struct task_struct *task = current_task();
    const struct rw_extent *extent = &site->extent;
    bool hides_argument =
        site->resumes_through_slot && (extent->base == RW_SI || extent->count == RW_SI);
    *holder = (struct rw_holder){
        .task = site->never_park || hides_argument ? 0 : (__u64)task,
        .regs = read_kernel_word(&regs), /* the verifier lets only a copy be kept */
        .switches = switches_of(task),
        .cpu = bpf_get_smp_processor_id(),
        .ignored = extent->base == RW_IP ? SAVED(rsi) | SAVED(rdi) | SAVED(rbx)
                                         : site->resumes_through_slot * SAVED(rsi),
        .is_at_call = site->is_call,
    };
    holder->digest = digest_registers(holder->regs, holder->ignored);
}

/* A thread that comes to a probe has left its last one. */
static __always_inline void holders_forget_current(void)
{
    __u64 task = (__u64)current_task();
    for (__u32 number = 0; number < RW_SLOTS; number++) {
        if (LOAD(shared.slots[number].holder.task) == task)
            STORE(shared.slots[number].holder.task, 0);
    }
}

static __always_inline bool cpu_is_awaited(void)
{
    const struct task_struct *task = current_task();
    return bpf_core_field_exists(task->se.cfs_rq) &&
           BPF_CORE_READ(task, se.cfs_rq, rq, nr_running) > 1;
}

/*
 * The holder left this CPU before the current thread came to it. If that was its only switch, and
 * it is on no CPU, it has not run since: so its saved registers, which are read first, say where it
 * has been all along.
 */
__noinline int holder_is_preempted(__u32 number)
{
    if (number >= RW_SLOTS)
        return false;
    const struct rw_slot *slot = &shared.slots[number];
    const struct rw_holder *holder = &slot->holder;
    const struct task_struct *task = (void *)LOAD(holder->task);
    if (!task || !holder->is_awaited || holder->cpu != bpf_get_smp_processor_id() ||
        !bpf_core_field_exists(task->on_cpu))
        return false;

    __u64 ip = read_kernel_word(&((const struct pt_regs *)holder->regs)->rip);
    const struct uprobe_task *utask = BPF_CORE_READ(task, utask);
    if (BPF_CORE_READ(utask, active_uprobe) && ip == BPF_CORE_READ(utask, xol_vaddr))
        ip = BPF_CORE_READ(utask, vaddr);
    /* The kernel emulates a call at once, but its write is still to come. */
    bool is_before =
        ip == slot->site_ip - slot->lead || (holder->is_at_call && ip == slot->resume_ip);
    /* The stack of a thread that has ended, where its registers were, soon goes to another. */
    return is_before && digest_registers(holder->regs, holder->ignored) == holder->digest &&
           BPF_CORE_READ(task, stack) && !BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) &&
           switches_of(task) == holder->switches + 1;
}
