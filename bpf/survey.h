/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What is learned from every hit on a site: what it touches, how often, and whether it shares. */
#pragma once

#include "measure.h"
#include "recall.h"

#define LOWEST_ADDRESS 65536 /* below it, a store is about to fault on nil */

static __always_inline __u64 spare_hits(const struct rw_hit_limit *hit_limit)
{
    __u64 age_ns = bpf_ktime_get_ns() - hit_limit->granted_ns;
    return age_ns < hit_limit->spare_ns ? age_ns / hit_limit->spare_gap_ns : 0;
}

/* False once the hit limit has run out. */
static __always_inline bool count_hit(__u32 number)
{
    __sync_fetch_and_add(&shared.traps, 1);
    if (number >= RW_BATCHES + RW_SLOTS)
        return false;
    struct rw_hit_limit *hit_limit = &shared.hit_limits[number];
    __u32 hits = __sync_fetch_and_add(&hit_limit->hits, 1);
    __u32 limit = LOAD(hit_limit->limit);
    if (hits < limit || (limit && hits - limit < spare_hits(hit_limit)))
        return true;
    /* Whoever zeroes the limit raises the one alarm. */
    if (limit && __sync_val_compare_and_swap(&hit_limit->limit, limit, 0) == limit) {
        hit_limit->passed_ns = bpf_ktime_get_ns();
        bpf_ringbuf_output(&alarms, &number, sizeof(number), BPF_RB_FORCE_WAKEUP);
    }
    return false;
}

/* A goroutine's stack is its own: whatever another goroutine can reach lives on the heap. */
static __always_inline bool on_goroutine_stack(const struct access *access)
{
    struct {
        __u64 low, high;
    } stack = {}; /* the first field of every `g`, as cgo requires */
    if (access->goroutine)
        bpf_probe_read_user(&stack, sizeof(stack), (void *)access->goroutine);
    return access->address >= stack.low && access->address < stack.high;
}

/* Only for `report --shared`, so a value that is lost between two threads does no harm. */
static __always_inline void note_writer(struct rw_site *site, const struct access *access)
{
    if (access->is_shared || !site->address)
        site->address = access->address;
    __u32 tid = current_tid();
    if (site->tids[0] != tid) {
        site->tids[1] = site->tids[0];
        site->tids[0] = tid;
    }
}

/* Fills in what the site is about to touch. False if a hold there would be wasted. */
__noinline bool survey_access(struct rw_site *site, struct access *access)
{
    if (!site || !access)
        return false;
    access->registers[RW_IP] += site->lead;
    access->address = rw_extent_address(&site->extent, access->registers);
    if (site->base_slot)
        access->address += read_word(access->registers[RW_SP] + site->base_slot - 1) -
                           rw_register(access->registers, site->extent.base);
    access->size = measure(&site->extent, access);

    site->hits++;
    bool wanted = access->size && access->address < shared.only_to &&
                  shared.only_from < access->address + access->size;
    if (!wanted || access->address < LOWEST_ADDRESS || on_goroutine_stack(access)) {
        site->private_hits++;
        return false;
    }
    recall_stores(site, access);
    note_writer(site, access);
    return true;
}
