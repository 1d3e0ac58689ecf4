/* Lists of function names. A name that ends in `*` is a prefix. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* The list ends in NULL. A NULL name is in no list. */
static inline bool name_is_in(const char *name, const char *const *list)
{
    for (; name && *list; list++) {
        if (**list != *name)
            continue;
        size_t length = strlen(*list);
        if (strncmp(name, *list, (*list)[length - 1] == '*' ? length - 1 : length + 1) == 0)
            return true;
    }
    return false;
}
