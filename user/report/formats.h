/* The formats of a report. Each writes a whole digest, and leaves the stream's errors to its
 * caller. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "model/digest.h"

struct format_options {
    const char *source_root; /* NULL, or the folder that paths are made relative to */
    const char *output_path; /* the name that `out` will get; NULL for standard output */
    const char *recording;   /* the file or folder that was read; NULL for several */
    bool shared;             /* table and JSON: show the shared variables */

    /* For the table. */
    bool call_graphs, colour;
    unsigned width; /* of the terminal; 0 for none, when no name is shortened */
};

typedef struct error *format_writer(FILE *out, const struct digest *digest,
                                    const struct format_options *options);

format_writer json_write, table_write, text_write;
format_writer folded_write, html_write, perf_write, pprof_write, sarif_write;

/* What goes beside the output file. Call it once the file's bytes are safely on the disk. */
typedef struct error *beside_writer(const struct digest *digest,
                                    const struct format_options *options);

beside_writer perf_write_beside;
