/* Keeps a second racewatch off a process: the two would take each other's probes for its code. */
#pragma once

#include "proc/process.h"

/* The claim lasts until `fd` is closed, which the kernel does however racewatch ends. */
struct error *claim_process(const struct process *process, int *fd);
