/* The hot shared addresses, in the manner of `perf c2c report`. */
#pragma once

#include "report/formats.h"

void table_write_shared_variables(FILE *out, const struct digest *digest,
                                  const struct format_options *options);
