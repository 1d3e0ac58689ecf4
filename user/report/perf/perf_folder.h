/*
 * The symbol folder is built inside a private one beside it, where nobody can plant a link, and is
 * then renamed into place. racewatch may be root in a folder that others can write to.
 */
#pragma once

#include "report/perf/perf_module.h"

/* Whole or not at all. It replaces nothing but an earlier folder of ours. */
struct error *perf_folder_write(const char *path, const struct profile *profile,
                                const perf_module_vec *modules);
