/*
 * Stands in for dlopen in the static binary. The host's libdebuginfod would bring a second glibc
 * into the process, of whatever version, so there is never a library to be found.
 */
#include <stddef.h>

void *no_dlopen(const char *path, int flags) __asm__("__wrap_dlopen");

void *no_dlopen(const char *path, int flags)
{
    (void)path, (void)flags;
    return NULL;
}
