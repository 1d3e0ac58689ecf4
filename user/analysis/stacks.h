/* From a snapshot to a symbolized stack. */
#pragma once

#include "probe/clone_log.h"
#include "program/modules.h"

/* Appends the frames at an address in the target: at least one, even in unknown code. */
void stack_append(const module_vec *modules, uint64_t address, bool is_return, frame_vec *stack);

/* `instruction` is the address that the innermost frame is to show. */
void stack_unwind(const module_vec *modules, const struct rw_snapshot *snapshot,
                  uint64_t instruction, frame_vec *stack);
/* Fills an empty stack with that of the call that started a thread, if it can be unwound. */
void stack_unwind_thread_start(const module_vec *modules, const struct thread_start *start,
                               frame_vec *stack);

/* The index past frame `first` and those that it is inlined into. */
size_t stack_function_end(const frame_vec *stack, size_t first);
void stack_drop_innermost(frame_vec *stack, size_t count);
