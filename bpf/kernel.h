/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The few kernel types that are read here. CO-RE finds their real layout at load time. */
#pragma once

#include <stdbool.h>

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct thread_struct {
    unsigned long fsbase;
};

struct uprobe_task {
    unsigned long vaddr, xol_vaddr;
    struct uprobe *active_uprobe;
};

struct list_head {
    struct list_head *next;
};

struct signal_struct {
    struct list_head thread_head;
    int nr_threads;
};

struct rq {
    unsigned int nr_running;
};

struct cfs_rq {
    struct rq *rq;
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
};

struct task_struct {
    void *stack;
    int on_cpu;
    unsigned long nvcsw, nivcsw;
    struct sched_entity se;
    struct list_head thread_node;
    struct signal_struct *signal;
    struct pid *thread_pid;
    __u64 start_time;
    struct uprobe_task *utask;
    struct thread_struct thread;
};

#pragma clang attribute pop

/* Memory that another CPU writes. x86 keeps such loads, and such stores, in order. */
#define LOAD(place) (*(volatile typeof(place) *)&(place))
#define STORE(place, value) (LOAD(place) = (value))
#define barrier_compiler() asm volatile("" ::: "memory")
