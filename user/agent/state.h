/*
 * The folder that outlasts the agent. Every later release must open it.
 *
 * What must be noted even on a full disk is the name of an empty file, which needs no block.
 */
#pragma once

#include "base/error.h"

struct state {
    int lock; /* samplers inherit it, so the next agent waits until the last has written all */
    char *recordings, *coverage, *announced;
};

/* Creates what is missing. Call state_close() after a failure too. */
struct error *state_open(const char *path, struct state *state);
void state_close(struct state *state);

/* Creates an empty file, unless it is there. */
struct error *state_mark(const char *folder, const char *name);
