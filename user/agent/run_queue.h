/*
 * Whose turn is next. Workloads queue, rather than processes: one that keeps restarting then
 * neither loses its place nor jumps the queue, and many replicas get no more turns than one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/vec.h"

struct process_id {
    pid_t pid;
    uint64_t start_ticks;
};

/* A zeroed one is empty. */
struct run_queue {
    VEC(struct workload *) workloads;
    VEC(struct member) members;
    uint64_t tickets; /* the lower, the longer its holder has waited */
};

/* Offer every process that is a target now, then drop the rest with the same `now_ns`. */
void run_queue_offer(struct run_queue *queue, const char *workload, struct process_id process,
                     int64_t now_ns);
void run_queue_drop_absent(struct run_queue *queue, int64_t now_ns);

/* False if every process has a turn already, or is backing off. */
bool run_queue_begin_turn(struct run_queue *queue, int64_t now_ns, struct process_id *process);
void run_queue_end_turn(struct run_queue *queue, struct process_id process, bool went_well,
                        int64_t now_ns);

void run_queue_free(struct run_queue *queue);
