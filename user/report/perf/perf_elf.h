/*
 * The ELF file that stands in for a binary. perf finds code by its offset in the file, so each
 * function lies where it did in the original, and the rest is a hole. libelf would fill the holes.
 */
#pragma once

#include "report/perf/perf_module.h"

/* Sets errno on failure. */
bool perf_elf_write(int fd, const struct profile *profile, const struct perf_module *module);
