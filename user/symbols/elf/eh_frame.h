/* The stretches of code that .eh_frame describes: all that stripping leaves of native functions. */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/function.h"

/* Appends one nameless function for each entry that starts on an instruction. */
void eh_frame_functions(const struct elf_file *file, function_vec *functions);
