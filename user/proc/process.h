/* A live process, held by a pidfd so that a reused pid is never mistaken for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "proc/pids.h"

#define PROCESS_MOST_THREADS 8192

struct process;

/*
 * Refuses what cannot be sampled: no such pid, a thread's id, a kernel thread, a zombie, a process
 * with too many threads, a 32-bit process, a traced process, racewatch itself, or one that we may
 * not read. `holder` is 0, or a process of racewatch's own whose tracing is no obstacle.
 */
struct error *process_open(pid_t pid, pid_t holder, struct process **opened);
void process_close(struct process *process);

pid_t process_pid(const struct process *process);
/* Readable once the process has ended. */
int process_exit_fd(const struct process *process);
bool process_has_ended(const struct process *process);
/* Interned; read anew at each call, since exec changes it. NULL once the process has ended. */
const char *process_executable(const struct process *process);

/* Replaces the contents of `tids`. Empty once the process has ended. */
void process_threads(const struct process *process, tid_vec *tids);
struct error *process_too_many_threads(const struct process *process, int count);

/* The thread through which its memory and files are reached: the main one, while that lives. */
pid_t process_living_thread(const struct process *process);
/* Its folder in /proc, which stays with this process even if the id is reused. */
int process_directory(const struct process *process);
bool process_has_lost_main_thread(const struct process *process);
/* For when that thread has ended. False if they all have. */
bool process_turn_to_living_thread(struct process *process);

/* Whether it was started with LD_PRELOAD. */
bool process_preloads(const struct process *process);
/* Of its main thread. False on a kernel that does not list them. */
bool process_has_children(const struct process *process);
/* Whether the main thread's code runs on a shadow stack. */
bool process_has_shadow_stack(const struct process *process);

/* Of a thread that is waiting; 0 if it is running, or has gone. */
uint64_t process_stack_pointer(const struct process *process, pid_t tid);

/* These three are cheap, and safe in any thread. */
pid_t process_foreign_tracer(const struct process *process); /* 0 if none but racewatch */
int64_t process_cpu_ns(const struct process *process);
bool process_read(const struct process *process, uint64_t address, void *buffer, size_t size);

/* Whose a process is, and what it sees. */
struct process_owner {
    char *status; /* the text of /proc/PID/status; NULL if it has never been read */
    int root;
};

/* False, and the last one stands, if the process is ending. For the main thread. */
bool process_note_owner(const struct process *process);
const struct process_owner *process_owner(const struct process *process);
/* Opens a regular file inside the process's root, if its user may read it; else -1. */
int process_open_as_owner(const struct process *process, const char *path);

/* Bytes left under the tightest limit of its memory cgroups (v1 or v2); UINT64_MAX if none. */
uint64_t process_memory_headroom(const struct process *process);
/* Cores that the tightest quota of its CPU cgroups allows; infinity if none. */
double process_cpu_quota(const struct process *process);
/* The only CPU that any of its threads may run on, by affinity or cpuset; -1 if there are more. */
int process_sole_cpu(const struct process *process);
