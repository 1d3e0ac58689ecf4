/*
 * What earlier runs of a build learned of a module, and what this run adds. It changes only the
 * order of the work: which stores may be probed is decided anew from the code in every run.
 */
#pragma once

#include "program/modules.h"

typedef VEC(uint32_t) function_number_vec;

/* Both are for a module that may be probed, once the standings of its functions are known. */
void progress_load(struct module *module, const struct progress_folder *folder);
/* Adds to what the file holds by now, since others may be sampling the same build. */
void progress_save(const struct module *module, struct progress_folder *folder);

/* The functions that were seen to run, those that were surveyed longest ago first. */
function_number_vec progress_functions_that_ran(const struct module *module);
/* How often the store at a link-time address has been held. */
uint32_t progress_earlier_holds(const struct module *module, uint64_t address);
