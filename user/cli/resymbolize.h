/* Symbolizes and judges a recording afterwards, from debug files and source alone. */
#pragma once

#include "model/options.h"
#include "model/run.h"

/* Opens each build's debug file once, however many recordings need it. */
struct library;

/* The folders must outlast it. */
struct library *library_create(const pattern_vec *debug_folders, const pattern_vec *source_folders);
void library_destroy(struct library *library);

/*
 * Gives the frames that have a build id and no line their function, file, line and inlined frames,
 * where one of the folders, or debuginfod, has that build's debug file. A race that was
 * recorded without its files is judged again, and may be dropped.
 */
void resymbolize_run(struct library *library, struct run *run);
