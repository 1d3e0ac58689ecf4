/* Coverage counters, which threads share without a lock, and which no source line asks for. */
#pragma once

#include "symbols/image.h"

/* The size of each, or 0 if the image has none. They cannot be told from other such globals. */
unsigned coverage_counter_size(const struct image *image);
