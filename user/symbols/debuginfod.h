/* Downloads debug files, if DEBUGINFOD_URLS is set and libdebuginfod is installed. */
#pragma once

#include <stdint.h>

/* A descriptor of the file for a build id in hex, or -1. */
int debuginfod_fetch(const char *build_id);

/* Sets how long all later fetches may take together. At first that is ten seconds. */
void debuginfod_allow(int64_t ns);
