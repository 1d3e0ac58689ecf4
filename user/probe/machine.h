/* What sampling needs of this machine. Each error says what to change. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

struct error *machine_check_privileges(void);
/* What one process takes beyond that. */
struct error *machine_check_access(pid_t pid);
/* A line for each missing capability that sampling can do without, with what is lost. */
void machine_warn_of_privileges(FILE *out);
bool machine_may_shield_from_oom(void);

struct error *machine_check_btf(void);
struct error *machine_check_lockdown(void);
/* Sets how many of a thread's debug registers are free, up to `wanted`. None is an error. */
struct error *machine_check_debug_registers(pid_t tid, int wanted, int *available);
