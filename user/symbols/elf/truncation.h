/*
 * Reading the mapping of a file that has since been cut short raises SIGBUS. A covered mapping
 * reads as zeros instead, which the parsers take as they take any damage. For the main thread only.
 */
#pragma once

#include <stddef.h>

void truncation_cover(const void *mapping, size_t size);
void truncation_uncover(const void *mapping);
