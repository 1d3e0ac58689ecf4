/* Where a run goes as it happens: the recording, races on stdout, a status line on a terminal. */
#pragma once

#include "recording/writer.h"
#include "sampler/findings.h"

/* Start with `run` and `shows_status` set, and the rest zero. */
struct record_output {
    const struct run *run;
    bool shows_status;

    struct recording_writer *writer;
    struct error *error; /* the first failure to write */
    bool status_on_screen;
    int64_t progress_ns;
};

/* A race_listener, whose context is the output. */
void record_output_race(void *context, const struct race *race, enum race_change change);
/* Saves the counts and redraws the status line, if it is time to. */
void record_output_progress(struct record_output *output, int64_t now_ns);
/* Completes the recording and prints the summary. Returns the first failure to write. */
struct error *record_output_finish(struct record_output *output);
