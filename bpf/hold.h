/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Holding a thread in a slot, and catching the partners that come meanwhile. */
#pragma once

#include "preemption.h"

#define SPIN_ROUNDS (1 << 23)  /* the most that bpf_loop() allows */
#define PARK_WAIT_NS 100000000 /* leaving sooner would let the interrupt land in a system call */
#define LINGER_NS 500000
#define LINGER_GRACE_NS 30000
/* A park's armer may be behind the whole of another hold's spin, which not all kernels preempt. */
#define ARMER_WAIT_NS (RW_SPIN_MAX_NS + 2 * LINGER_NS)

static __always_inline struct rw_slot *slot_at(__u32 number)
{
    __u64 index = number;
    asm volatile("" : "+r"(index)); /* keeps the check on the register that is used */
    return &shared.slots[index < RW_SLOTS ? index : 0];
}

static __always_inline bool covers(__u64 state)
{
    __u32 phase = RW_PHASE(state);
    return phase == RW_SPINNING || phase == RW_PARK_ASKED || phase == RW_PARKED;
}

/* Whether the hold that `state` was read from still keeps its thread at its access. */
static __always_inline bool still_holds(__u32 number, __u64 state)
{
    return RW_PHASE(state) == RW_ENDED ? holder_is_preempted(number) : covers(state);
}

static __always_inline void ring_doorbell(__u32 number)
{
    __u32 none = 0;
    void *doorbell = bpf_map_lookup_elem(&doorbells, &number);
    if (doorbell)
        bpf_ringbuf_output(doorbell, &none, sizeof(none), BPF_RB_FORCE_WAKEUP);
}

static __always_inline bool slot_claim(struct rw_slot *slot)
{
    __u64 state = LOAD(slot->state);
    __u64 claimed = RW_STATE(RW_SERIAL(state) + 1, RW_CLAIMED);
    return RW_PHASE(state) == RW_FREE &&
           __sync_val_compare_and_swap(&slot->state, state, claimed) == state;
}

/* A debug register covers 1, 2, 4 or 8 aligned bytes. A wide access takes a hold for each word. */
static __always_inline void slot_choose_watched(struct rw_slot *slot, __u64 number)
{
    __u64 end = slot->address + slot->size;
    __u64 watched = slot->address;
    if (slot->size > 8) {
        __u64 words = (end + 7) / 8 - slot->address / 8;
        __u64 word = (slot->address / 8 + number % words) * 8;
        watched = word > watched ? word : watched;
    }
    __u32 size = 8;
    for (int halvings = 0; halvings < 3; halvings++)
        if (watched & (size - 1) || watched + size > end)
            size /= 2;
    slot->watched = watched;
    slot->watched_size = size;
}

static __always_inline void hold_begin(struct rw_slot *slot, const struct access *access,
                                       __u64 length_ns, enum rw_phase phase)
{
    slot->tid = current_tid();
    slot->goroutine = access->goroutine;
    slot->hits = slot->partner_count = 0;
    slot->length_ns = length_ns;
    slot->began_ns = bpf_ktime_get_ns();
    __sync_fetch_and_add(&shared.holds, 1);
    barrier_compiler();
    STORE(slot->state, RW_STATE(RW_SERIAL(slot->state), phase));
}

struct spin {
    __u32 slot;
    __u64 serial, deadline_ns, park_deadline_ns;
};

/* Returns 1 once the slot's state no longer says that this thread is spinning. */
static long spin_round(__u32 round, struct spin *spin)
{
    struct rw_slot *slot = slot_at(spin->slot);
    __u64 state = LOAD(slot->state);
    __u64 now = bpf_ktime_get_ns();

    bool over = round >= SPIN_ROUNDS - 2; /* the loader can foil the exchange below only once */
    if (state == RW_STATE(spin->serial, RW_SPINNING))
        over |= now >= spin->deadline_ns || LOAD(slot->hits) >= RW_SLOT_HITS;
    else if (state == RW_STATE(spin->serial, RW_PARK_ASKED))
        over |= now >= spin->park_deadline_ns;
    else
        return 1;
    if (over)
        slot->holder.is_awaited = slot->holder.task && cpu_is_awaited();
    return over && __sync_val_compare_and_swap(&slot->state, state,
                                               RW_STATE(spin->serial, RW_ENDED)) == state;
}

/* Keeps the thread here until the hold ends or ptrace takes it over. */
static __always_inline void hold_spin(__u32 number, __u64 serial, const struct access *access,
                                      __u64 spin_ns)
{
    struct rw_slot *slot = slot_at(number);
    __u64 began_ns = slot->began_ns;
    struct spin spin = {
        .slot = number,
        .serial = serial,
        .deadline_ns = began_ns + spin_ns,
        .park_deadline_ns = began_ns + PARK_WAIT_NS,
    };
    bpf_loop(SPIN_ROUNDS, spin_round, &spin, 0);

    /* A thread that is parked or preempted cannot be asked for its snapshot later. */
    bool is_wanted = LOAD(slot->partner_count) || LOAD(slot->holder.is_awaited) ||
                     RW_PHASE(LOAD(slot->state)) == RW_PARKING;
    struct rw_snapshot *snapshot = is_wanted ? snapshot_take(RW_EVENT_HOLDER, access) : NULL;
    if (snapshot) {
        snapshot->slot = number;
        snapshot->serial = serial;
        bpf_ringbuf_submit(snapshot, BPF_RB_NO_WAKEUP);
    }
    __sync_fetch_and_add(&shared.spun_ns, bpf_ktime_get_ns() - began_ns);
}

static long linger_round(__u32 round, struct spin *spin)
{
    (void)round;
    __u64 now = bpf_ktime_get_ns();
    if (LOAD(slot_at(spin->slot)->state) != RW_STATE(spin->serial, RW_ENDED) &&
        spin->deadline_ns > now + LINGER_GRACE_NS)
        spin->deadline_ns = now + LINGER_GRACE_NS;
    return now >= spin->deadline_ns;
}

/*
 * A watchpoint can stop a reader between the words of a value. If the holder then stored them, that
 * read would be torn. So it waits until the loader has disarmed, and the last trap has returned.
 */
static __always_inline void hold_linger(__u32 number, __u64 serial)
{
    __u64 began_ns = bpf_ktime_get_ns();
    struct spin spin = {.slot = number, .serial = serial, .deadline_ns = began_ns + LINGER_NS};
    bpf_loop(SPIN_ROUNDS, linger_round, &spin, 0);
    __sync_fetch_and_add(&shared.spun_ns, bpf_ktime_get_ns() - began_ns);
}

/* Tells the policy who else uses the address. It only steers, and so need not be exact. */
static __always_inline void note_touch(__u32 number, const struct access *access)
{
    struct rw_slot *slot = slot_at(number);
    bool is_own =
        access->goroutine ? access->goroutine == slot->goroutine : current_tid() == slot->tid;
    __u64 place = __sync_fetch_and_add(&slot->touch_count, 1);
    asm volatile("" : "+r"(place)); /* keeps the check on the register that is used */
    if (place >= RW_LOOK_TOUCHES)
        return;
    slot->touches[place] = (struct rw_touch){
        .ip = is_own ? 0 : access->registers[RW_IP],
        .time_ns = bpf_ktime_get_ns(),
        .position = access->position,
    };
    if (place == RW_LOOK_TOUCHES - 1 && RW_PHASE(LOAD(slot->state)) == RW_ENDED)
        ring_doorbell(number * 2 + slot->armer);
}

/* One snapshot for each instruction: a noisy partner must not crowd out the real one. */
static __always_inline bool admit_partner(struct rw_slot *slot, __u64 ip)
{
    __u32 count = LOAD(slot->partner_count);
    for (__u32 i = 0; i < RW_SLOT_PARTNERS; i++)
        if (i < count && slot->partner_ips[i] == ip)
            return false;
    __u32 place = __sync_fetch_and_add(&slot->partner_count, 1);
    slot->partner_ips[place % RW_SLOT_PARTNERS] = ip;
    return place < RW_SLOT_PARTNERS;
}

/*
 * Reports an overlap with the hold that `state` was read from. The state is read again at the end:
 * only if that same hold still covers was all that we read from the slot its own.
 */
static __always_inline void catch_partner(__u32 number, __u64 state, const struct access *access)
{
    struct rw_slot *slot = slot_at(number);
    if (slot->tid == current_tid())
        return;
    if (__sync_fetch_and_add(&slot->hits, 1) == RW_SLOT_HITS && RW_PHASE(state) == RW_PARKED)
        ring_doorbell(number * 2 + slot->armer);
    if (!admit_partner(slot, access->registers[RW_IP]))
        return;

    struct rw_snapshot *snapshot = snapshot_take(RW_EVENT_PARTNER, access);
    if (!snapshot)
        return;
    snapshot->slot = number;
    snapshot->serial = RW_SERIAL(state);
    snapshot->held_ns = bpf_ktime_get_ns() - slot->began_ns;
    snapshot->armed_first = slot->role == RW_ROLE_WATCH;

    barrier_compiler();
    __u64 now = LOAD(slot->state);
    snapshot->holder_past =
        snapshot->armed_first || slot->trigger_ip || (RW_PHASE(now) == RW_PARKED && !slot->lead);
    if (still_holds(number, now) && RW_SERIAL(LOAD(slot->state)) == RW_SERIAL(state))
        bpf_ringbuf_submit(snapshot, BPF_RB_NO_WAKEUP);
    else
        bpf_ringbuf_discard(snapshot, BPF_RB_NO_WAKEUP);
}
