/* What a run found, covered and cost, for people. */
#pragma once

#include <stdio.h>

#include "model/run.h"

void summary_write(FILE *out, const struct run *run);
/* The same in at most `width` columns, with no newline. */
void summary_write_status(FILE *out, const struct run *run, unsigned width);
