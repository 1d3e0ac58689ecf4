/* How racewatch's programs find each other, wherever they were built, installed or copied. */
#pragma once

#include "base/error.h"

/*
 * The program `name` in the caller's own folder, or else in `installed`, which is relative to that.
 * The caller frees `*path`.
 */
struct error *sibling_find(const char *name, const char *installed, char **path);
