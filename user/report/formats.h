/* The exports. Each writes a whole digest, and leaves the stream's errors to its caller. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "model/digest.h"

struct format_options {
    const char *source_root; /* NULL, or the folder that paths are made relative to */
    const char *output_path; /* the name that `out` will get; NULL for standard output */
};

typedef struct error *format_writer(FILE *out, const struct digest *digest,
                                    const struct format_options *options);

format_writer folded_write, html_write, perf_write, pprof_write, sarif_write;
