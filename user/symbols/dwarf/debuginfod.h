/* Downloads debug files, if DEBUGINFOD_URLS is set and libdebuginfod is installed. */
#pragma once

#include <stdint.h>

/* A descriptor of the file for a build id in hex, or -1. */
int debuginfod_fetch(const char *build_id);

/* Call before any fetch, to let them all together take other than ten seconds. */
void debuginfod_allow(int64_t ns);
