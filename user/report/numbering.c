#include "report/numbering.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct numbered {
    struct key key; /* first, so that an entry compares as its key */
    size_t number;
};

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct key));
}

bool numbering_add(struct numbering *numbering, struct key key, size_t *number)
{
    struct numbered **known = tfind(&key, &numbering->tree, compare_keys);
    if (known) {
        *number = (*known)->number;
        return false;
    }
    *number = numbering->count++;
    struct numbered *entry = xcalloc(1, sizeof(*entry));
    *entry = (struct numbered){key, *number};
    tsearch(entry, &numbering->tree, compare_keys);
    return true;
}

bool numbering_has(const struct numbering *numbering, struct key key)
{
    return tfind(&key, &numbering->tree, compare_keys) != NULL;
}

void numbering_free(struct numbering *numbering)
{
    tdestroy(numbering->tree, free);
    *numbering = (struct numbering){0};
}
