/* What an access looks like: an update, a flag, or part of a larger value. */
#pragma once

#include "analysis/decoded_access.h"

/* Sets the evidence that is for triage only. */
void access_note_shape(const struct decoded_access *decoded, const struct access *access,
                       struct evidence *evidence);
