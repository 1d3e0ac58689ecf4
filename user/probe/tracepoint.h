/* Finds tracefs, and the number that perf knows a tracepoint by. */
#pragma once

/* `name` is such as "task/task_newtask". Returns -1 if the kernel has none, or will not say. */
int tracepoint_id(const char *name);

/* Returns a descriptor of its root, or -1. It need not be mounted anywhere. */
int tracefs_open_writable(void);
/* As tracepoint_id(), in a tracefs that is open. */
int tracefs_event_id(int tracefs, const char *name);
