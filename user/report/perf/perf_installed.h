/* Takes the recorded functions' code from the binary, for `perf annotate`. */
#pragma once

#include "report/perf/perf_module.h"

/* Sets `code` and `shift`, if the very file that was recorded is still at its path. */
void perf_read_installed(struct perf_module *module);
