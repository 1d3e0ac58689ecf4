/*
 * Samples several processes, each from a child process of its own, so that what goes wrong with one
 * touches no other. The recordings go in a folder.
 */
#pragma once

#include "cli/record.h"

/* Returns the exit status. */
int record_group(const struct record_options *options);
