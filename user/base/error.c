#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

struct error {
    char *text;
};

static struct error *error_with(char *text)
{
    struct error *error = xcalloc(1, sizeof(*error));
    error->text = text;
    return error;
}

struct error *error_new(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    return error_with(text);
}

struct error *error_from_errno(const char *format, ...)
{
    const char *cause = strerror(errno);
    va_list args;
    va_start(args, format);
    AUTO_FREE char *what = xvasprintf(format, args);
    va_end(args);
    return error_with(xasprintf("%s: %s", what, cause));
}

const char *error_text(const struct error *error)
{
    return error->text;
}

void error_free(struct error *error)
{
    if (error)
        free(error->text);
    free(error);
}

void error_keep_first(struct error **kept, struct error *error)
{
    if (*kept)
        error_free(error);
    else
        *kept = error;
}
