/* Where a run goes as it happens: the recording, races on stdout, a status line on a terminal. */
#pragma once

#include "analysis/findings.h"
#include "cli/printer.h"
#include "cli/record_company.h"
#include "recording/writer.h"

/* Start with the first three set, and the rest zero. */
struct record_output {
    const struct run *run;
    bool shows_status;
    struct record_company company;

    const char *path; /* NULL if no recording is kept */
    struct recording_writer *writer;
    struct printer *printer;
    struct error *error; /* the first failure to write */
    bool status_on_screen;
    int64_t progress_ns;
};

struct error *record_output_open(struct record_output *output, const char *path);
/* Completes the recording and unless in a tree, prints the summary. Returns the first failure to
 * write. */
struct error *record_output_close(struct record_output *output);

/* A race_listener, whose context is the output. */
void record_output_race(void *context, const struct race *race, enum race_change change);
/* Saves the counts and redraws the status line, if it is time to. */
void record_output_progress(struct record_output *output, int64_t now_ns);
bool record_output_has_failed(const struct record_output *output);
