/* The file of --recheck: a recording, or a text with reports in it. */
#pragma once

#include "base/error.h"
#include "model/race.h"

/* Adds each pair of places that `known` lacks. "-" is standard input. */
struct error *known_races_read(const char *path, race_vec *known);
