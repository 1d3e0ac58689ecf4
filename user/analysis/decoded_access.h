/* What the files of the decoder share. */
#pragma once

#include "program/modules.h"
#include "x86/listing.h"
#include "x86/trap.h"

/* An access whose instruction has been found. */
struct decoded_access {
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
void access_judge(const struct decoded_access *decoded, struct access *access,
                  struct evidence *evidence);

/* Sets the evidence that is for triage only. */
void access_note_shape(const struct decoded_access *decoded, const struct access *access,
                       struct evidence *evidence);
