/*
 * Guesses which of a function's instructions always run under a lock, from the names of callees.
 * Nearly all shared memory is locked, so this says where holds are worth most. No verdict uses it.
 */
#pragma once

#include "symbols/image.h"
#include "x86/scan.h"

/* Sets `is_locked` and `lock_step` in the scan's steps. */
void locks_follow(const struct image *image, struct scan *scan);
/* These two are for the address of one of those steps. */
bool locks_held_at(const struct scan *scan, uint64_t address);
/* The step that took the innermost lock that is held there; NULL if this function did not. */
const struct scanned *locks_taken_for(const struct scan *scan, uint64_t address);
