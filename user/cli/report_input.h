/* Reads files and folders of recordings into a digest, one recording at a time. */
#pragma once

#include "analysis/suppressions.h"
#include "cli/explainer.h"
#include "cli/resymbolize.h"
#include "model/digest.h"

struct report_input {
    const pattern_vec *paths;
    const char *output_path;           /* NULL, or a file that is about to be replaced */
    struct library *library;           /* NULL to leave names as they are */
    struct suppressions *suppressions; /* may be NULL */
    struct explainer *explainer;       /* may be NULL */
};

/* Fails if the output would replace one of the recordings. */
struct error *report_input_check(const struct report_input *input);

/*
 * Fills and finishes the digest. Among several files, one that cannot be read is named on stderr
 * and left out; `any_refused` is set if it may have held races. Fails if nothing could be read.
 */
struct error *report_input_read(const struct report_input *input, struct digest *digest,
                                bool *any_refused);
