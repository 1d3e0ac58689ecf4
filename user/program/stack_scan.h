/*
 * Finds functions that have run by the return addresses in the target's stacks, those in use and
 * those left beyond them. It stops nothing, and it sees what timer samples cannot: a loop that
 * sleeps nearly all the time, and a call that is long over. Any word that points into code counts.
 */
#pragma once

#include "program/modules.h"

/* Start with the first two set, and the rest zero. */
struct stack_scanner {
    const struct process *process;
    const module_vec *modules;
    size_t next_thread, next_goroutine;
};

/* Reads the next few dozen stacks, and appends what they name, with repeats. */
void stack_scan(struct stack_scanner *scanner, function_ref_vec *found);
