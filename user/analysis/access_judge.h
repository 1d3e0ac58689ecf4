/* Whether the program's source made an access, and whether it is atomic. */
#pragma once

#include "analysis/decoded_access.h"

/* Sets the origin and the atomicity. It may charge a helper's access to the helper's caller. */
void access_judge(const struct decoded_access *decoded, struct access *access,
                  struct evidence *evidence);

/* Against an atomic write, it matters whether a read is plain. The access must have its names. */
void access_judge_against_atomic(const struct decoded_access *decoded, const struct access *access,
                                 struct evidence *evidence);
