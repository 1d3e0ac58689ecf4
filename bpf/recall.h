/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Remembers where probed stores have written, to tell who else uses the memory of a hit. The tables
 * are lossy, and written without a lock: they only steer the budget.
 */
#pragma once

#include "thread.h"

#define RECENT_STORES 16384
#define RECENT_NS 3000000000
#define NEAR_NS 1000000
#define BUSY_OBJECTS 4096
#define STREAK_GAP_NS 5000000
#define BUSY_STREAK 2 /* repeats; setting an object up seldom takes so many */
#define GO_DEAD 6     /* the status of a `g` that is free */

/* An actor is a goroutine's `g`, or else a thread. */
struct recent_store {
    __u64 address, actor, time_ns;
    __u32 ip, streak; /* of stores by that instruction, each soon after the last */
};

/* One in which there has been a streak, by the pointer through which it was reached. */
struct busy_object {
    __u64 pointer, actor, goid;
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, RECENT_STORES);
    __type(key, __u32);
    __type(value, struct recent_store);
} recent_stores SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, BUSY_OBJECTS);
    __type(key, __u32);
    __type(value, struct busy_object);
} busy_objects SEC(".maps");

static __always_inline void *entry_for(void *table, __u32 entries, __u64 address)
{
    __u32 key = (address * 0x9e3779b97f4a7c15 >> 32) % entries;
    return bpf_map_lookup_elem(table, &key);
}

/* It changes when the goroutine ends, after which its object's memory is soon used for another. */
static __always_inline __u64 goid_of(__u64 actor)
{
    bool lives = shared.go.tls_offset && (__u32)read_word(actor + shared.go.g_status) != GO_DEAD;
    return lives ? read_word(actor + shared.go.g_goid) : 0;
}

static __always_inline __u64 actor_of(const struct access *access)
{
    return access->goroutine ?: bpf_get_current_pid_tgid();
}

/* 0 if the site does not write through a pointer. */
static __always_inline __u64 pointer_of(const struct rw_site *site, const struct access *access)
{
    return site->extent.base == RW_ZERO ? 0 : access->address - site->extent.displacement;
}

static __always_inline bool object_is_foreign(const struct rw_site *site,
                                              const struct access *access)
{
    __u64 pointer = pointer_of(site, access);
    const struct busy_object *object = entry_for(&busy_objects, BUSY_OBJECTS, pointer);
    return object && pointer && object->pointer == pointer && object->actor != actor_of(access) &&
           object->goid == goid_of(object->actor);
}

static __always_inline void recall_object(struct rw_site *site, struct access *access,
                                          const struct recent_store *store)
{
    access->is_foreign = object_is_foreign(site, access);
    site->foreign_hits += access->is_foreign;
    __u64 pointer = pointer_of(site, access);
    struct busy_object *object = entry_for(&busy_objects, BUSY_OBJECTS, pointer);
    if (object && store->streak >= BUSY_STREAK)
        *object = (struct busy_object){pointer, store->actor, goid_of(store->actor)};
}

/* Stores are seen only while they are probed, so a load counts one of any age. */
static __always_inline void recall_stores(struct rw_site *site, struct access *access)
{
    struct recent_store *recent = entry_for(&recent_stores, RECENT_STORES, access->address);
    if (!recent)
        return;
    struct recent_store now = {
        .address = access->address,
        .actor = actor_of(access),
        .time_ns = bpf_ktime_get_ns(),
        .ip = access->registers[RW_IP],
    };
    if (recent->address == now.address) {
        __u64 age_ns = now.time_ns - recent->time_ns;
        access->is_shared = recent->actor != now.actor && (site->is_load || age_ns < RECENT_NS);
        site->repeat_hits++;
        site->shared_hits += access->is_shared;
        site->near_hits += access->is_shared && age_ns < NEAR_NS;
        now.streak = recent->ip == now.ip && age_ns < STREAK_GAP_NS ? recent->streak + 1 : 0;
    }
    if (site->is_load)
        return;
    recall_object(site, access, &now);
    *recent = now;
}
