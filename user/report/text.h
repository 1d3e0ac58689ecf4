/* Races in the form of Go's race detector, or of ThreadSanitizer when there is no goroutine. */
#pragma once

#include <stdio.h>

#include "model/run.h"

void text_write_race(FILE *out, const struct run_info *info, const struct race *race);
/* What has been learned of a race since it was written. */
void text_write_sampled_creations(FILE *out, const struct race *race);
/* Every race, the most urgent first, then the summary. */
void text_write_run(FILE *out, const struct run *run);
