/* What the files of the witness share. */
#pragma once

#include "program/modules.h"
#include "x86/listing.h"
#include "x86/trap.h"

/* An access whose instruction has been found. */
struct scene {
    const module_vec *modules;
    const struct process *process;
    const struct module *module;
    const struct function *function;
    const struct rw_snapshot *snapshot;
    /* In the target's addresses. */
    struct listing code;
    struct trapped_access found;
};

/* Sets the origin and the atomicity. It may charge a helper's access to the helper's caller. */
void witness_judge(const struct scene *scene, struct access *access, struct evidence *evidence);

/* Sets the evidence that is for triage only. */
void witness_note_shape(const struct scene *scene, const struct access *access,
                        struct evidence *evidence);
