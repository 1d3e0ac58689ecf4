#include "agent/log.h"

#include <unistd.h>

#include "agent/outlet.h"
#include "base/escape.h"
#include "base/memory.h"

static struct outlet *outlet;

struct error *log_open(void)
{
    return outlet_open(STDERR_FILENO, &outlet);
}

void log_close(void)
{
    outlet_close(outlet);
    outlet = NULL;
}

void log_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE char *escaped = escape_text(text);
    if (outlet)
        outlet_put(outlet, xasprintf("racewatch: %s\n", escaped));
    else
        fprintf(stderr, "racewatch: %s\n", escaped);
}

void log_error(struct error *error)
{
    if (error)
        log_line("%s", error_text(error));
    error_free(error);
}

uint64_t log_lines_lost(void)
{
    return outlet ? outlet_lost(outlet) : 0;
}
