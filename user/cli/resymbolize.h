/* Symbolizes a recording afterwards, from debug files alone. */
#pragma once

#include "model/options.h"
#include "model/run.h"

/* Opens each build's debug file once, however many recordings need it. */
struct library;

/* `debug_folders` must outlast it. */
struct library *library_create(const pattern_vec *debug_folders);
void library_destroy(struct library *library);

/*
 * Gives the frames that have a build id and no line their function, file, line and inlined frames,
 * where one of the folders, or debuginfod, has that build's debug file. Ids and verdicts stay.
 */
void resymbolize_run(struct library *library, struct run *run);
