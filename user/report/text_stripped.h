/* The part of a race's text that stands in for names and lines. */
#pragma once

#include <stdio.h>

#include "model/race.h"

void text_write_global(FILE *out, const struct race *race);
/* With the command that symbolizes it. `recording` is a path that has the race, or NULL. */
void text_write_code(FILE *out, const struct race *race, const char *recording);
