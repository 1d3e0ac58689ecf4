/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Lets a hold cover the threads that were waiting for its CPU.
 *
 * A thread that wakes during a spin is often queued behind it, and so cannot come until the spin is
 * over. But the kernel reschedules before the holder returns from its probe. Until the holder is
 * next on a CPU it has run no code, just as if it were still spinning.
 */
#pragma once

#include "thread.h"

#define GENERAL_REGISTERS 15 /* at the start of pt_regs; without the stack pointer */
#define SAVED_SI (offsetof(struct pt_regs, rsi) / sizeof(__u64))

enum whereabouts {
    HOLDER_GONE,
    HOLDER_BEFORE, /* its access */
    HOLDER_PAST,   /* by that one instruction, as in a park */
};

static __always_inline __u64 switches_of(const struct task_struct *task)
{
    return BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

/* Global, so that the verifier checks it once. */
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
    holder->task = site->never_park ? 0 : (__u64)task;
    holder->regs = read_kernel_word(&regs); /* the verifier lets only a copy be kept */
    holder->switches = switches_of(task);
    holder->cpu = bpf_get_smp_processor_id();
    holder->ignored = site->extent.base == RW_IP ? ~0 : site->resumes_through_slot << SAVED_SI;
    holder->digest = digest_registers(holder->regs, holder->ignored);
    holder->is_awaited = false;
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
__noinline int holder_whereabouts(__u32 number)
{
    if (number >= RW_SLOTS)
        return HOLDER_GONE;
    const struct rw_slot *slot = &shared.slots[number];
    const struct rw_holder *holder = &slot->holder;
    const struct task_struct *task = (void *)LOAD(holder->task);
    if (!task || !holder->is_awaited || holder->cpu != bpf_get_smp_processor_id() ||
        !bpf_core_field_exists(task->on_cpu))
        return HOLDER_GONE;

    __u64 ip = read_kernel_word(&((const struct pt_regs *)holder->regs)->rip);
    const struct uprobe_task *utask = BPF_CORE_READ(task, utask);
    if (BPF_CORE_READ(utask, active_uprobe) && ip == BPF_CORE_READ(utask, xol_vaddr))
        ip = BPF_CORE_READ(utask, vaddr);
    if (digest_registers(holder->regs, holder->ignored) != holder->digest ||
        BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) || switches_of(task) != holder->switches + 1)
        return HOLDER_GONE;
    return ip == slot->site_ip ? HOLDER_BEFORE : ip == slot->resume_ip ? HOLDER_PAST : HOLDER_GONE;
}
