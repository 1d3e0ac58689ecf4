#include "fuzz/fuzz.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/intern.h"
#include "base/memory.h"

static void *interned;

static int compare_strings(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Replaces base/intern.c, which never forgets, and would fill the memory over millions of inputs.
 */
const char *intern(const char *text)
{
    if (!text)
        return NULL;
    char *copy = xstrdup(text);
    const char *kept = *(const char **)tsearch(copy, &interned, compare_strings);
    if (kept != copy)
        free(copy);
    return kept;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz(data, size);
    tdestroy(interned, free);
    interned = NULL;
    return 0;
}

int fuzz_file(const void *data, size_t size)
{
    int fd = memfd_create("input", 0);
    ssize_t written = pwrite(fd, data, size, 0);
    assert(written == (ssize_t)size);
    return fd;
}

char *fuzz_path_of(int fd)
{
    return xasprintf("/proc/self/fd/%d", fd);
}

bool succeeded(struct error *error)
{
    if (!error)
        return true;
    touch(error_text(error));
    error_free(error);
    return false;
}

void touch(const char *text)
{
    volatile size_t length = text ? strlen(text) : 0;
    (void)length;
}
