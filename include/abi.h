/* What the BPF programs and the loader share. bpf/racewatch.bpf.c explains how it is used. */
#pragma once

#include "extent.h"

#define RW_SLOTS 3 /* of four debug registers: one stays free for the target's own use */
#define RW_BATCHES 1024
#define RW_BATCH_SITES 128
#define RW_SLOT_PARTNERS 8 /* instructions saved in one hold */
#define RW_SLOT_HITS 32    /* hits that end a hold: each one slows a partner down */
#define RW_LOOK_TOUCHES 12 /* hits that end a look */
#define RW_CHAIN_FRAMES 128
#define RW_SAMPLE_FRAMES 32
#define RW_STACK_BYTES 16384
#define RW_OTHER_STACK_BYTES 12288

#define RW_SPIN_MAX_NS 5000000 /* a longer hold parks the thread */
#define RW_TRAP_HOLD_NS 250000 /* a hold with interrupts off */

/* One probed instruction. The loader writes some fields while hits write others: no bit-fields. */
struct rw_site {
    struct rw_extent extent;
    __s32 resume_offset; /* from the instruction to the one that follows the probed one */
    __u16 lead;          /* the probe is so many bytes ahead of the store that the rest describes */
    __u16 base_slot;     /* if not 0: the base has yet to be loaded, from SP + this - 1 */

    /* The permit, as in policy/orders.h. */
    __u64 permitted_ns;
    __u32 hold_us, fallback_us;
    __u16 look_us, word;
    __u8 holds_left, skip, spacing, takes_shared, takes_foreign, spares_slot, needs_look;
    __u8 is_urgent, hands_over;

    __u8 is_load, is_call;
    __u8 resumes_through_slot; /* `resume_offset` leads to a word that says where */
    __u8 never_park;           /* a thread that stopped after it would leave a value half written */
    __u8 is_lock;              /* it is ahead of the lock of its batch's first site */
    __u8 wants_stack;          /* hold nothing, and send the stack once */
    __u8 reports_callee;       /* hold nothing, and send where `extent` points each time */

    __u32 hits, held_us;
    __u16 holds;
    __u16 repeat_hits;  /* on an address that has been stored to before */
    __u16 shared_hits;  /* on an address that another thread or goroutine just stored to */
    __u16 near_hits;    /* of those, within a millisecond */
    __u16 foreign_hits; /* on an object that another is busy with */
    __u16 private_hits; /* on the goroutine's stack, on nothing, or outside the wanted range */
    __u64 address;      /* of the latest shared hit, or else of the first that was not private */
    __u32 tids[2];      /* the last two threads to make such a hit */
};

/* Of a batch that has a store and its lock. See bpf/handover.h. */
struct rw_handover {
    __u64 reader_ip, reader_end; /* of the load; the rest is learned from hits */
    __u64 store_ip;
    __u64 lock;      /* the latest mutex that a thread came to */
    __s64 offset;    /* from a mutex to what was last stored under it */
    __u32 tid;       /* of that thread, until it has come to the store */
    __u32 is_steady; /* the offset was the same the time before */
};

/* Nothing in the kernel limits a probe, so passing `limit` raises an alarm. */
struct rw_hit_limit {
    __u32 hits;
    __u32 limit; /* 0 once it has been passed */
    __u64 passed_ns;
    /* It may be ahead of the limit by one hit for each `spare_gap_ns`, for `spare_ns`. */
    __u64 granted_ns, spare_ns, spare_gap_ns;
};

/* Alarms name a hit limit: one for each batch of uprobes, then one for each slot. */
#define RW_SLOT_HIT_LIMIT(slot) (RW_BATCHES + (slot))

enum rw_role {
    RW_ROLE_UPROBE,     /* armed by the loader while a uprobe holds a thread before its store */
    RW_ROLE_BREAKPOINT, /* on an instruction, to learn what `site` stores to */
    RW_ROLE_WATCH,      /* on an address; a thread that hits it is held in the trap */
};

enum rw_phase {
    RW_OFF,
    RW_FREE,
    RW_CLAIMED,    /* the holder is filling in the slot */
    RW_AWAITING,   /* a writer waits ahead of its lock, for a reader to take the hold over */
    RW_SPINNING,   /* covers */
    RW_PARK_ASKED, /* covers; the holder must wait for ptrace's interrupt */
    RW_PARKING,    /* the holder is on its way from the probe to the stop */
    RW_PARKED,     /* covers */
    RW_ENDED,      /* the look, if there is one; the loader has yet to disarm */
};

/* A slot's state is its phase and the number of the hold, so that one read gives both. */
#define RW_STATE(serial, phase) ((serial) << 8 | (phase))
#define RW_SERIAL(state) ((state) >> 8)
#define RW_PHASE(state) ((state)&0xff)

/* A hit on a hold's watchpoint by another thread or goroutine, during the hold or the look. */
struct rw_touch {
    __u64 ip; /* as the trap reports it; 0 if it was the holder's own after all */
    __u64 time_ns;
    __u32 position, unused;
};

/* A held thread, as the kernel has it. See bpf/preemption.h. */
struct rw_holder {
    __u64 task, regs; /* the first is 0 if its hold must end with its spin */
    __u64 switches, digest;
    __u32 cpu;
    __u16 ignored; /* words of `regs` that are not in the digest */
    __u8 is_at_call;
    __u8 is_awaited; /* other threads were waiting for its CPU as its spin ended */
};

/* One debug register in every thread, and the hold that it guards. */
struct rw_slot {
    __u64 state;
    __u32 role;
    __u32 tid;
    __u64 address, size; /* of the held access */
    __u64 watched;       /* the aligned part of it that the debug register covers */
    __u32 watched_size;
    __u32 hits;
    __u64 began_ns, length_ns, look_ns;
    __u64 armed_serial; /* of the latest hold for which the loader has armed */
    __u64 site_ip, resume_ip;
    __u64 goroutine; /* the holder's `g` */
    __u32 partner_count;
    __u32 armer; /* the parity of the CPUs on which the holder wants it */
    __u16 lead;
    __u8 never_park, is_load;
    __u32 touch_count;
    struct rw_holder holder;
    __u64 partner_ips[RW_SLOT_PARTNERS];
    struct rw_touch touches[RW_LOOK_TOUCHES];

    __u64 trigger_ip;    /* hold a thread whose trap reports this address; or 0 */
    __u64 stepped_ip;    /* in a handover: or this one, for an instruction that has a probe */
    __u64 last_ip;       /* RW_ROLE_WATCH: what the last trap reported */
    struct rw_site site; /* RW_ROLE_BREAKPOINT */
};

#define RW_GO_FIRST_METHOD 24 /* in an itab, which lists them by name */

struct rw_go {
    __s32 tls_offset; /* of the current `g`; 0 when the target is not Go */
    __u32 g_m, g_status, g_goid, g_gopc, m_curg;
};

struct rw_shared {
    /* Set by the loader. */
    struct rw_go go;
    __u32 pid_namespace;      /* thread ids are given as this namespace numbers them */
    __u64 only_from, only_to; /* hold only stores that meet this range */
    __u64 max_pause_ns;
    __s64 spin_credit_ns, park_credit_ns;
    __u64 is_blind; /* there are no watchpoints, so only a thread at another probe can be met */

    /* Counted by the programs. */
    __u64 traps, samples, holds, handovers_made, spun_ns, events_lost;
    __s64 worked_ns; /* by other threads during spins: see bpf/workers.h */
    __u64 holds_without_credit, holds_without_slot, holds_without_partner;
    /* Samples that landed in a long `rep movs` or `rep stos`: at full speed, and slowed. */
    __u64 string_samples, slowed_string_samples;
    __u64 awaited_ns;      /* when the latest writer gave up waiting at its lock, or handed over */
    __u64 stack_is_shared; /* uprobes do nothing, and must go: see bpf/stack.h */

    struct rw_slot slots[RW_SLOTS];
    struct rw_hit_limit hit_limits[RW_BATCHES + RW_SLOTS];
    struct rw_handover handovers[RW_BATCHES];
};

enum rw_event_kind {
    RW_EVENT_SAMPLE, /* struct rw_sample */
    RW_EVENT_HOLDER, /* struct rw_snapshot, like the rest */
    RW_EVENT_PARTNER,
    RW_EVENT_STACK,
    RW_EVENT_CALL, /* struct rw_sample, of the callee alone */
};

struct rw_sample {
    __u32 kind;
    __u32 count;
    __u64 ips[RW_SAMPLE_FRAMES];
};

enum rw_position {
    RW_BEFORE,  /* RW_IP is the instruction, which has not run */
    RW_STEPPED, /* RW_IP is the instruction, which has just run out of line under a uprobe */
    RW_AFTER,   /* RW_IP is whatever runs next */
};

/* A thread at one side of an overlap. It goes no further than the loader's memory. */
struct rw_snapshot {
    __u32 kind;
    __u32 tid;
    __u32 slot;
    __u8 position;
    __u8 holder_past; /* in a partner: the holder had already made its access */
    __u8 armed_first; /* in a partner: the watchpoint is older than the hold */
    __u64 serial;
    __u64 held_ns;
    __u64 thread_started_ns, taken_ns;
    __u64 address, size; /* the access if RW_BEFORE, else the watched bytes */
    __u64 goid, gopc;
    __u64 value; /* the first bytes at `address`, up to 8, when the snapshot was begun */
    char thread_name[16];
    __u64 registers[RW_REGISTERS];
    __u32 chain_length, stack_size;
    struct rw_link {
        __u64 frame, return_address;
    } chain[RW_CHAIN_FRAMES]; /* by frame pointers, which reach further than the copy */
    __u8 stack[RW_STACK_BYTES];

    /* A thread that runs a goroutine has a system stack too, on which cgo runs C. */
    __u64 goroutine_ip, system_sp;    /* where each was last left */
    __u64 other_sp, other_stack_size; /* of the one that the thread is not on */
    __u8 other_stack[RW_OTHER_STACK_BYTES];
};
