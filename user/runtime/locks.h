/*
 * Guesses which of a function's instructions always run under a lock, from the names of callees.
 * Nearly all shared memory is locked, so this says where holds are worth most. No verdict uses it.
 */
#pragma once

#include "symbols/image.h"
#include "x86/scan.h"

/* Sets `is_locked` in the scan's steps. */
void locks_follow(const struct image *image, struct scan *scan);
/* For the address of one of those steps. */
bool locks_held_at(const struct scan *scan, uint64_t address);
