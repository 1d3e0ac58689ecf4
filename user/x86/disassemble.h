/* Instructions as text, for people. */
#pragma once

#include "x86/listing.h"

/* In AT&T's syntax, which objdump and gdb use. The caller frees it. */
char *disassemble(const struct listing *listing, const struct instruction *instruction);
