/* Finds the number that perf knows a tracepoint by. */
#pragma once

/* `name` is such as "task/task_newtask". Returns -1 if the kernel has none, or will not say. */
int tracepoint_id(const char *name);
