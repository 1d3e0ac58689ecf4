/* Whether an access inside a library was made for the program, and for which of its lines. */
#pragma once

#include "analysis/decoded_access.h"

/* Drops so many frames. With no `operation`, the outermost of them gives the name. */
void in_library_charge_caller(struct access *access, size_t frames, const char *operation);

/*
 * For code of the C or C++ runtime. Unless the result is ORIGIN_RUNTIME, the access has been
 * charged to the caller.
 */
enum access_origin in_library_judge_native(const struct decoded_access *decoded,
                                           struct access *access);
/* For the other side of a call that has a rival. */
void in_library_judge_rival(const struct decoded_access *decoded, struct access *access,
                            struct evidence *evidence);
/*
 * In an overlap with a library call, each stack begins at the program's own line. Returns the
 * innermost function that it has dropped, or NULL.
 */
const char *in_library_drop_frames(const struct decoded_access *decoded, struct access *access);

/* Whether a frame is in its language's standard library, which may be inlined into the program. */
bool in_library_is_standard(const struct frame *frame);
