/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The memory and the channels between the programs and the loader. */
#pragma once

#include "abi.h"
#include "kernel.h"
#include "site_key.h"

struct rw_shared shared;

/* Indexed by a uprobe's cookie: batch * RW_BATCH_SITES + place. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, RW_BATCHES *RW_BATCH_SITES);
    __type(key, __u32);
    __type(value, struct rw_site);
} sites SEC(".maps");

/* Indexes into `sites`, for uprobes that have no cookie of their own. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, RW_EVENT_BATCHES *RW_BATCH_SITES);
    __type(key, struct rw_site_key);
    __type(value, __u32);
} site_numbers SEC(".maps");

/* By its address, what a method that is not safe to share writes in its receiver. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 64);
    __type(key, __u64);
    __type(value, struct rw_extent);
} go_methods SEC(".maps");

/* Snapshots and samples. They wake nobody: the loader reads them at its own pace. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4 << 20);
} events SEC(".maps");

/* The numbers of hit limits that have run out. It has room for all of them at once. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 64 << 10);
} alarms SEC(".maps");

/* Two for each slot: one wakes an arming thread on the even CPUs, one on the odd. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, RW_SLOTS * 2);
    __type(key, __u32);
    __array(
        values, struct {
            __uint(type, BPF_MAP_TYPE_RINGBUF);
            __uint(max_entries, 4096);
        });
} doorbells SEC(".maps");
