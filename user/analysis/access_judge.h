/* Whether the program's source made an access, and whether it is atomic. */
#pragma once

#include "analysis/decoded_access.h"
#include "analysis/native_judge.h"

/*
 * Sets the origin and the atomicity. It may charge a helper's access to the helper's caller. For
 * the program's own native code it fills in `native` instead, for native_judge() to finish.
 */
void access_judge(const struct decoded_access *decoded, struct access *access,
                  struct evidence *evidence, struct native_access *native);

/* Against an atomic write, it matters whether a read is plain. The access must have its line. */
void access_judge_go_read(const struct decoded_access *decoded, const struct access *access,
                          const struct evidence *other, struct evidence *evidence);
