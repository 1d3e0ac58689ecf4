/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The current thread: who it is, and a snapshot of where it is. */
#pragma once

#include "maps.h"

#define PAGE_SIZE 4096
#define PID_NAMESPACE_DEPTH 8

/* A macro, because the verifier wants a program's context read at constant offsets. */
#define REGISTERS_OF(regs)                                                                        \
    {                                                                                             \
        [RW_AX] = (regs)->rax, [RW_DX] = (regs)->rdx, [RW_CX] = (regs)->rcx,                      \
        [RW_BX] = (regs)->rbx, [RW_SI] = (regs)->rsi, [RW_DI] = (regs)->rdi,                      \
        [RW_BP] = (regs)->rbp, [RW_SP] = (regs)->rsp, [RW_R8] = (regs)->r8, [RW_R9] = (regs)->r9, \
        [RW_R10] = (regs)->r10, [RW_R11] = (regs)->r11, [RW_R12] = (regs)->r12,                   \
        [RW_R13] = (regs)->r13, [RW_R14] = (regs)->r14, [RW_R15] = (regs)->r15,                   \
        [RW_IP] = (regs)->rip,                                                                    \
    }

/* One access by the current thread. */
struct access {
    __u64 registers[RW_REGISTERS];
    __u64 address, size;
    __u64 goroutine;
    __u32 position;
    bool is_shared;  /* another thread or goroutine has stored there */
    bool is_foreign; /* another is busy with the object */
};

/* 0 if the word cannot be read. */
static __always_inline __u64 read_word(__u64 address)
{
    __u64 word = 0;
    bpf_probe_read_user(&word, sizeof(word), (void *)address);
    return word;
}

static __always_inline __u64 read_kernel_word(const void *address)
{
    __u64 word = 0;
    bpf_probe_read_kernel(&word, sizeof(word), address);
    return word;
}

static __always_inline struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

__noinline __u32 current_tid(void)
{
    struct task_struct *task = current_task();
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 depth = BPF_CORE_READ(pid, level);
    void *numbers = (void *)pid + bpf_core_field_offset(pid->numbers);

    for (__u32 level = 0; level < PID_NAMESPACE_DEPTH && level <= depth; level++) {
        struct upid *number = numbers + level * bpf_core_type_size(struct upid);
        if (BPF_CORE_READ(number, ns, ns.inum) == shared.pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline bool current_is_alone(void)
{
    struct task_struct *task = current_task();
    return BPF_CORE_READ(task, signal, nr_threads) == 1;
}

/* From TLS, and through the `m`, so that it is right in assembly and under cgo too. */
static __always_inline __u64 current_goroutine(void)
{
    if (!shared.go.tls_offset)
        return 0;
    struct task_struct *task = current_task();
    __u64 g = read_word(BPF_CORE_READ(task, thread.fsbase) + shared.go.tls_offset);
    return g ? read_word(read_word(g + shared.go.g_m) + shared.go.m_curg) : 0;
}

/* The address of the instruction that a uprobe is running out of line, or 0. */
static __always_inline __u64 current_stepped_ip(void)
{
    struct task_struct *task = current_task();
    struct uprobe_task *utask = BPF_CORE_READ(task, utask);
    return BPF_CORE_READ(utask, active_uprobe) ? BPF_CORE_READ(utask, vaddr) : 0;
}

struct chain_walk {
    struct rw_snapshot *snapshot;
    __u64 frame;
};

/* Returns 1 at the end of the chain. */
static long copy_frame(__u64 number, struct chain_walk *walk)
{
    struct rw_link saved;
    if (bpf_probe_read_user(&saved, sizeof(saved), (void *)walk->frame))
        return 1;
    walk->snapshot->chain[number % RW_CHAIN_FRAMES] =
        (struct rw_link){walk->frame, saved.return_address};
    walk->snapshot->chain_length = number + 1;
    walk->frame = saved.frame;
    return 0;
}

/* Returns the size copied. A page at a time, because a read that runs off the end fails whole. */
static __always_inline __u32 copy_stack(__u8 *copy, __u32 room, __u64 sp)
{
    __u64 size = (~sp & (PAGE_SIZE - 1)) + 1;
    if (bpf_probe_read_user(copy, size, (void *)sp))
        return 0;
    for (__u32 page = 1; page < room / PAGE_SIZE; page++) {
        if (bpf_probe_read_user(copy + size, PAGE_SIZE, (void *)(sp + size)))
            break;
        size += PAGE_SIZE;
    }
    return size;
}

/* The runtime's `gobuf`, which follows the `m` in a `g`. */
struct go_context {
    __u64 sp, ip, g;
};

/* A `g` begins with the bounds of its stack, and an `m` with the `g` of its system stack. */
static __always_inline void copy_other_stack(struct rw_snapshot *snapshot, __u64 g, __u64 sp)
{
    __u64 context_offset = shared.go.g_m + sizeof(__u64);
    struct go_context context;
    snapshot->goroutine_ip = snapshot->system_sp = 0;
    snapshot->other_sp = snapshot->other_stack_size = 0;
    if (!g || bpf_probe_read_user(&context, sizeof(context), (void *)(g + context_offset)) ||
        context.g != g)
        return;
    snapshot->goroutine_ip = context.ip;
    snapshot->system_sp = read_word(read_word(read_word(g + shared.go.g_m)) + context_offset);
    bool on_goroutine = read_word(g) <= sp && sp < read_word(g + sizeof(__u64));
    snapshot->other_sp = on_goroutine ? snapshot->system_sp : context.sp;
    snapshot->other_stack_size =
        copy_stack(snapshot->other_stack, RW_OTHER_STACK_BYTES, snapshot->other_sp);
}

__noinline int snapshot_fill(struct rw_snapshot *snapshot, const struct access *access)
{
    if (!snapshot || !access)
        return 0;
    struct task_struct *task = current_task();
    snapshot->tid = current_tid();
    snapshot->thread_started_ns = BPF_CORE_READ(task, start_time);
    snapshot->taken_ns = bpf_ktime_get_ns();
    snapshot->position = access->position;
    snapshot->address = access->address;
    snapshot->size = access->size;
    snapshot->value = 0;
    __u64 size = access->size;
    asm volatile("" : "+r"(size)); /* keeps the check on the register that is used */
    bpf_probe_read_user(&snapshot->value, size < 8 ? size : 8, (void *)access->address);
    bpf_get_current_comm(snapshot->thread_name, sizeof(snapshot->thread_name));
    snapshot->goid = access->goroutine ? read_word(access->goroutine + shared.go.g_goid) : 0;
    snapshot->gopc = access->goroutine ? read_word(access->goroutine + shared.go.g_gopc) : 0;
    __builtin_memcpy(snapshot->registers, access->registers, sizeof(snapshot->registers));
    snapshot->stack_size = copy_stack(snapshot->stack, RW_STACK_BYTES, access->registers[RW_SP]);
    copy_other_stack(snapshot, access->goroutine, access->registers[RW_SP]);
    snapshot->chain_length = 0;
    bpf_loop(RW_CHAIN_FRAMES, copy_frame, &(struct chain_walk){snapshot, access->registers[RW_BP]},
             0);
    return 0;
}

/* The caller submits or discards it. */
static __always_inline struct rw_snapshot *snapshot_take(__u32 kind, const struct access *access)
{
    struct rw_snapshot *snapshot = bpf_ringbuf_reserve(&events, sizeof(*snapshot), 0);
    if (!snapshot) {
        __sync_fetch_and_add(&shared.events_lost, 1);
        return NULL;
    }
    snapshot->kind = kind;
    snapshot_fill(snapshot, access);
    return snapshot;
}
