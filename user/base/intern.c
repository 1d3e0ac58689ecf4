#include "base/intern.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static void *pool;

static int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *intern(const char *text)
{
    if (!text)
        return NULL;
    const char **known = tfind(text, &pool, compare);
    if (known)
        return *known;
    char *copy = xstrdup(text);
    tsearch(copy, &pool, compare);
    return copy;
}

void intern_forget_all(void)
{
    tdestroy(pool, free);
    pool = NULL;
}
