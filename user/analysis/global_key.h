/* A key for a global that stripped code writes, which is the same whichever writer is seen. */
#pragma once

#include "analysis/decoded_access.h"

/* 0 unless the instruction always writes the same one, or the same array. */
uint64_t global_key_of(const struct decoded_access *decoded);
