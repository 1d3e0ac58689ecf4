/* Reads a recording, up to the cut if it was cut off. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "model/run.h"

/* The first in the file. Damage counts as a cut. After success, call run_free(). */
struct error *recording_read(const char *path, struct run *run);

enum recording_fault {
    RECORDING_EMPTY,
    RECORDING_FOREIGN, /* no recording at all */
    RECORDING_DAMAGED, /* from its start */
    RECORDING_REFUSED, /* it may hold races: it is unreadable, too new or too large */
};

/* Each takes what it is given. */
struct recording_visitor {
    void (*on_run)(void *context, struct run *run);
    void (*on_fault)(void *context, enum recording_fault fault, struct error *error);
    void *context;
    /* May be NULL. It only borrows the log, which is too large to keep for each of a fleet. */
    void (*on_site_log)(void *context, const struct site_log *log);
};

/* Every recording in a file that may be several joined by `cat`. Makes at least one call. */
void recording_read_each(const char *path, const struct recording_visitor *visitor);
/* The same for one that is open. `path` is for errors. */
void recording_read_stream(FILE *file, const char *path, const struct recording_visitor *visitor);
