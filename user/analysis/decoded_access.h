/* An access whose instruction has been found. */
#pragma once

#include "program/modules.h"
#include "runtime/library_calls.h"
#include "x86/listing.h"
#include "x86/trap.h"

struct decoded_access {
    const module_vec *modules;
    const struct process *process;
    const struct module *module;
    const struct function *function;
    const struct rw_snapshot *snapshot;
    /* In the target's addresses. */
    struct listing code;
    struct trapped_access found;
    /* If this side, or the other, is just before such a call. */
    const struct library_call *call, *other_call;
    uint64_t written, written_size; /* for a read: bytes that the other side surely writes */
};
