/* Reads a recording, up to the cut if it was cut off. */
#pragma once

#include "base/error.h"
#include "model/run.h"

/* Damage counts as a cut. After success, free `run->races` with races_free(). */
struct error *recording_read(const char *path, struct run *run);
