/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * A reader often takes the writer's lock just before it reads without it. A hold at the store then
 * only keeps the reader waiting, and a hold at the load seldom meets a store that is rare.
 *
 * So the writer waits ahead of its lock instead, with a watchpoint on what it is going to write.
 * When the reader traps there it takes the hold over, and the writer goes on to the probe at its
 * store. Only that second part covers: until then, the address is no more than a guess.
 */
#pragma once

#include "hold.h"
#include "recall.h"
#include "workers.h"

#define BETWEEN_WAITS_NS 50000

static __always_inline struct rw_handover *handover_of(__u32 batch)
{
    __u64 index = batch;
    asm volatile("" : "+r"(index)); /* keeps the check on the register that is used */
    return &shared.handovers[index < RW_BATCHES ? index : 0];
}

/* At the store. Its lock is in the same object, or else the object is likely to be the same. */
static __always_inline void handover_learn(struct rw_handover *handover, const struct access *store)
{
    if (handover->tid != current_tid())
        return;
    __s64 offset = store->address - handover->lock;
    handover->tid = 0;
    handover->store_ip = store->registers[RW_IP];
    handover->is_steady = offset == handover->offset;
    handover->offset = offset;
}

/* At the lock. Makes `access` the store that is to come, unless there is no telling. */
static __always_inline bool handover_predict(struct rw_handover *handover,
                                             const struct rw_site *lock,
                                             const struct rw_site *store, struct access *access)
{
    access->registers[RW_IP] += lock->lead;
    __u64 address = rw_extent_address(&lock->extent, access->registers);
    handover->lock = address;
    handover->tid = current_tid();
    access->address = address + handover->offset;
    access->size = store->extent.size;
    access->registers[RW_IP] = handover->store_ip;
    access->is_foreign = object_is_foreign(store, access);
    return handover->is_steady;
}

/* Each store of a critical section may have a probe at its lock, and their waits must not add up.
 */
static __always_inline bool handover_has_just_ended(void)
{
    return bpf_ktime_get_ns() - LOAD(shared.awaited_ns) < BETWEEN_WAITS_NS;
}

/* Returns 1 once the writer is to go on. */
static long await_round(__u32 round, struct spin *spin)
{
    struct rw_slot *slot = slot_at(spin->slot);
    __u64 awaiting = RW_STATE(spin->serial, RW_AWAITING);
    if (round < SPIN_ROUNDS - 1 && bpf_ktime_get_ns() < spin->deadline_ns &&
        LOAD(slot->hits) < RW_SLOT_HITS)
        return LOAD(slot->state) != awaiting;
    if (__sync_val_compare_and_swap(&slot->state, awaiting, RW_STATE(spin->serial, RW_ENDED)) ==
        awaiting)
        ring_doorbell(spin->slot * 2 + slot->armer);
    return 1;
}

/* For a slot that the writer has claimed. */
static __always_inline void handover_await(__u32 number, const struct access *access,
                                           const struct rw_handover *handover, __u64 length_ns)
{
    struct rw_slot *slot = slot_at(number);
    slot->trigger_ip = LOAD(handover->reader_end) ?: ~0ULL; /* 0 would make it an ordinary hold */
    slot->stepped_ip = handover->reader_ip;
    slot->never_park = true;
    slot->is_load = false;
    slot->look_ns = 0;
    slot->holder = (struct rw_holder){0};
    struct spin spin = {.slot = number, .serial = RW_SERIAL(slot->state)};
    __u64 began_ns = bpf_ktime_get_ns();
    spin.deadline_ns = began_ns + length_ns;
    hold_begin(slot, access, length_ns, RW_AWAITING);
    ring_doorbell(number * 2 + slot->armer);
    bpf_loop(SPIN_ROUNDS, await_round, &spin, 0);
    __sync_fetch_and_add(&shared.spun_ns, bpf_ktime_get_ns() - began_ns);
    if (LOAD(slot->armed_serial) == spin.serial)
        credit_workers(began_ns);
    STORE(shared.awaited_ns, bpf_ktime_get_ns());
}

/* In a trap on the slot's watchpoint. Returns whether the current thread has claimed the slot. */
static __always_inline bool handover_claim(__u32 number, __u64 state, const struct access *access)
{
    struct rw_slot *slot = slot_at(number);
    note_touch(number, access);
    __sync_fetch_and_add(&slot->hits, 1);
    __u64 reader_ip = access->position == RW_STEPPED ? slot->stepped_ip : slot->trigger_ip;
    bool is_reader = access->registers[RW_IP] == reader_ip && slot->tid != current_tid();
    __u64 claimed = RW_STATE(RW_SERIAL(state), RW_CLAIMED);
    if (!is_reader || RW_PHASE(state) != RW_AWAITING ||
        __sync_val_compare_and_swap(&slot->state, state, claimed) != state)
        return false;
    __sync_fetch_and_add(&shared.handovers_made, 1);
    return true;
}

/* Nothing says which of the watched bytes the reader touched, so the store must write them all. */
static __always_inline bool handover_is_met(const struct rw_slot *slot, const struct rw_site *site,
                                            const struct access *access)
{
    return !site->is_load && access->address <= slot->watched &&
           slot->watched + slot->watched_size <= access->address + access->size;
}
