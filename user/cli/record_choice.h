/* The processes that --cgroup and --name choose. */
#pragma once

#include "cli/record_options.h"
#include "proc/process_list.h"

#define MOST_TARGETS 32

/*
 * Keeps those that are in one of the cgroups and have one of the names, where each was given. It is
 * an error to be left with none, or with more than MOST_TARGETS.
 */
struct error *record_choose(const struct record_options *options, process_vec *processes);
