/* The command line of `racewatch report`. */
#pragma once

#include "analysis/suppressions.h"
#include "cli/shared_options.h"
#include "model/options.h"
#include "model/query.h"
#include "report/formats.h"

enum audience {
    FOR_PEOPLE, /* paged on a terminal */
    FOR_PROGRAMS,
    FOR_PROGRAMS_ONLY, /* binary */
};

struct format {
    const char *name;
    format_writer *write;
    enum audience audience;
    beside_writer *write_beside; /* NULL for most */
};

struct report_options {
    bool help;
    pattern_vec inputs, baselines; /* files and folders */
    struct suppressions suppressions;
    pattern_vec debug_folders, source_folders;
    struct filter filter;
    sort_key_vec order;
    const char *explained; /* NULL without --explain */
    struct fail_on fail_on;

    const struct format *format;
    struct format_options settings;
    bool uses_pager;
};

extern const char report_help[];

/* Looks at the terminal and the environment for the defaults. Free the options even on failure. */
struct error *report_options_parse(int argc, char **argv, struct report_options *options);
bool report_options_want_debug_files(const struct report_options *options);
void report_options_free(struct report_options *options);
