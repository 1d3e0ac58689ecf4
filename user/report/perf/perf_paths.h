/*
 * perf looks for a module at its path under the symbol folder, and the target chose that path. It
 * is kept when that is safe, so that perf can also find the installed file; otherwise we pick one.
 */
#pragma once

#include "report/perf/perf_module.h"

/* Gives each module with code a path that is absolute, plain, and in no other's way. */
void perf_choose_paths(perf_module_vec *modules);
