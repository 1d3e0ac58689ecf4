/*
 * Tells from a file whether its code may patch or copy the code of the process. A copy has the
 * probes' breakpoints in it, which the kernel neither knows nor removes: running it is a SIGTRAP.
 *
 * Whatever does so must get at memory that is executable and that it can write, so this looks at
 * the arguments with which the file calls mprotect(), mmap() and mremap(): through the C library,
 * syscall() or the instruction itself, and up through any wrappers, to where they are constants.
 */
#pragma once

#include "symbols/image.h"

struct patching_sign {
    const char *what; /* goes after the file's name; NULL if there is no sign */
    uint64_t address; /* of the call, as linked; or 0 */
};

struct patching_sign patching_sign_in(const struct image *image, bool is_executable);
