/* The frame of a perf.data: a header, the events, their records, and a table of features. */
#pragma once

#include "report/perf/perf_module.h"

void perf_data_write(FILE *out, const struct profile *profile, const perf_module_vec *modules,
                     bool has_folder);
