#include "agent/log.h"

#include <string.h>
#include <unistd.h>

#include "agent/line_writer.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/vec.h"

#define SELDOM (3600 * SECOND)

struct recent_line {
    char *text;
    int64_t logged_ns;
};

static struct line_writer *writer;
static VEC(struct recent_line) recent;

static void forget_lines_before(int64_t time_ns)
{
    for (size_t i = recent.count; i--;) {
        if (recent.items[i].logged_ns < time_ns) {
            free(recent.items[i].text);
            vec_swap_remove(&recent, i);
        }
    }
}

struct error *log_open(void)
{
    return line_writer_open(STDERR_FILENO, &writer);
}

void log_close(void)
{
    line_writer_close(writer);
    writer = NULL;
    forget_lines_before(INT64_MAX);
    vec_free(&recent);
}

void log_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE char *escaped = escape_text(text);
    if (writer)
        line_writer_put(writer, xasprintf("racewatch: %s\n", escaped));
    else
        fprintf(stderr, "racewatch: %s\n", escaped);
}

void log_seldom(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    forget_lines_before(clock_now() - SELDOM);
    vec_for_each (line, &recent) {
        if (strcmp(line->text, text) == 0)
            return;
    }
    vec_push(&recent, (struct recent_line){xstrdup(text), clock_now()});
    log_line("%s", text);
}

void log_error(struct error *error)
{
    if (error)
        log_line("%s", error_text(error));
    error_free(error);
}

uint64_t log_lines_lost(void)
{
    return writer ? line_writer_lost(writer) : 0;
}
