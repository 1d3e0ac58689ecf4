/* What sampling needs of this machine. Each error says what to change. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct error *machine_check_privileges(void);
struct error *machine_check_btf(void);
/* Sets how many of a thread's debug registers are free, up to `wanted`. None is an error. */
struct error *machine_check_debug_registers(pid_t tid, int wanted, int *available);
