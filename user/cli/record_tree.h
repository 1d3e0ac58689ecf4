/* `record` of a process and its descendants, into one file and under one budget. */
#pragma once

#include "cli/record_options.h"

/* Returns the exit status. */
int record_tree(const struct record_options *options);
