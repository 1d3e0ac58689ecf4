/*
 * The threads that one thread starts, each with the registers and stack of its clone(). It is a
 * plain perf sample of a tracepoint, in that thread alone: no code is patched, and no BPF runs.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi.h"

#define THREAD_START_STACK_BYTES 8192

struct thread_start {
    pid_t tid;
    int64_t time_ns;
    /* Of the creator, just after the system call. */
    uint64_t registers[RW_REGISTERS];
    size_t stack_size;
    uint8_t stack[THREAD_START_STACK_BYTES];
};

struct clone_log {
    pid_t tid;
    int fd;
    void *ring;
    size_t size;
    pid_t announced; /* the new thread whose sample comes next, or 0 */
};

/*
 * `tracepoint` is task_newtask's id, and `size` a power of two. A full log copies no more stacks.
 */
bool clone_log_open(struct clone_log *log, int tracepoint, pid_t tid, size_t size);
void clone_log_close(const struct clone_log *log);
/* False if there is no more for now. */
bool clone_log_next(struct clone_log *log, struct thread_start *start);
