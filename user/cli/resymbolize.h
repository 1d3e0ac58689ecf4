/* Symbolizes a recording afterwards, from debug files alone. */
#pragma once

#include "model/run.h"
#include "sampler/options.h"

/*
 * Gives the frames that have a build id and no line their function, file, line and inlined frames,
 * where one of the folders, or debuginfod, has that build's debug file. Ids and verdicts stay.
 */
void resymbolize_run(struct run *run, const pattern_vec *debug_folders);
