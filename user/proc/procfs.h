/* Reading /proc, for the files of this folder. Names are relative to the process's directory. */
#pragma once

#include <stdint.h>

#include "proc/pids.h"

/* The kernel's PF_* bits, as proc(5) shows them in `stat`. */
#define TASK_EXITING 0x4
#define TASK_FORKED_WITHOUT_EXEC 0x40
#define TASK_KERNEL_THREAD 0x200000

struct task_stat {
    char state;
    pid_t parent;
    unsigned flags;
    int threads;                      /* in its process, counting an ended main thread */
    uint64_t code_start, stack_start; /* 0 once it has ended */
};

/* The whole file, for the caller to free; NULL, with errno set, if it cannot be read. */
char *procfs_read(int directory, const char *name);
bool procfs_read_stat(int directory, const char *name, struct task_stat *stat);
/* The same for a thread that is known only by number. */
bool procfs_thread_stat(pid_t pid, pid_t tid, struct task_stat *stat);

/*
 * Replaces `ids` with the numbers in a folder. False if threads ended meanwhile, and cut it short.
 */
bool procfs_list_ids(int directory, const char *name, tid_vec *ids);

/* What follows `key` on the line that starts with it; "" if there is none. */
const char *procfs_field(const char *text, const char *key);
uint64_t procfs_number(const char *text, const char *key);

/* The target of a link, for the caller to free; NULL if it cannot be read. */
char *procfs_link(int directory, const char *name);
/* Interns a path from /proc as a process whose root is `root` (or NULL) sees it. Edits `path`. */
const char *procfs_own_path(char *path, const char *root);

/* Opens for reading, never leaving `root`, whatever links say. -1 unless it is a regular file. */
int procfs_open_in_root(int root, const char *path);
/* Opens for reading what an O_PATH descriptor names. -1 unless it is a regular file. */
int procfs_reopen_regular(int handle);
