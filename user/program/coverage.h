/*
 * What earlier runs of a build learned of a module, and what this run adds. It changes only the
 * order of the work: which stores may be probed is decided anew from the code in every run.
 */
#pragma once

#include "program/modules.h"

/* For a module that may be probed, once the classes of its functions are known. */
void coverage_load(struct module *module, const struct coverage_folder *folder);
/* Adds to what the file holds by now, as others may be sampling the build. Only after a load. */
void coverage_save(const struct module *module, struct coverage_folder *folder);

/* How often the store at a link-time address has been held. */
struct odds coverage_earlier_odds(const struct module *module, uint64_t address);
