/*
 * A debugger lists a process's threads as it attaches, which can be heard at once and at no cost.
 * So do `top` and others, and one that uses another mount of /proc is not heard: it is only a hint.
 */
#pragma once

#include "proc/process.h"

/* A descriptor that is readable once somebody has listed them; or -1. */
int tracer_notify_open(const struct process *process);
void tracer_notify_forget(int fd);
