#include "runtime/call_table.h"

#include <fnmatch.h>
#include <string.h>

/* Every call in a function is looked up, and fnmatch() alone would double the time of a scan. */
static bool matches(const char *pattern, const char *name)
{
    return *pattern == *name && strncmp(pattern, name, strcspn(pattern, "*[")) == 0 &&
           fnmatch(pattern, name, 0) == 0;
}

const struct library_call *call_table_find(const struct library_call *table, const char *name)
{
    for (const struct library_call *row = table; name && row->names; row++) {
        for (const char *const *pattern = row->names; *pattern; pattern++) {
            if (matches(*pattern, name))
                return row;
        }
    }
    return NULL;
}
