/* Where separate debug files may be. A zeroed search has only debuginfod to ask. */
#pragma once

#include <stddef.h>

struct debug_search {
    /* The operator's own, which are read with our rights. */
    const char *const *folders;
    size_t folder_count;
    /* Opens a regular file as the target would, or returns -1. NULL when there is no target. */
    int (*open_in_target)(const void *target, const char *path);
    const void *target;
};
