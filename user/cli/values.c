#include "cli/values.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>

#include "base/intern.h"
#include "base/util.h"

#define DIGITS "0123456789"

/* With five levels of page tables. */
#define USER_SPACE_END (UINT64_C(1) << 56)

/* strtoull() alone would take spaces, signs and a second "0x". */
static bool read_integer(const char *text, int base, uint64_t max, uint64_t *value)
{
    if (text[strspn(text, base == 16 ? DIGITS "abcdefABCDEF" : DIGITS)])
        return false;
    errno = 0;
    *value = strtoull(text, NULL, base);
    return errno == 0 && *value > 0 && *value <= max;
}

struct error *parse_pid(const char *text, pid_t *pid)
{
    uint64_t value;
    if (!read_integer(text, 10, INT_MAX, &value))
        return error_new("'%s' is not a process id; give -p one positive number, such as 1234",
                         text);
    *pid = value;
    return NULL;
}

struct error *parse_start_time(const char *text, uint64_t *ticks)
{
    uint64_t value;
    if (!read_integer(text, 10, UINT64_MAX, &value))
        return error_new("--start-time: '%s' is not a positive number; give field 22 of "
                         "/proc/PID/stat",
                         text);
    *ticks = value;
    return NULL;
}

/* The colon before LEN, as opposed to those in ns::name and name[abi:cxx11]. */
static char *find_length_colon(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || (colon > text && colon[-1] == ':') || strchr(colon, ']'))
        return NULL;
    return colon;
}

struct error *parse_watch(const char *text, struct watch_option *watch)
{
    struct watch_option parsed = {0};
    AUTO_FREE char *name = xstrdup(text);
    char *colon = find_length_colon(name);
    if (colon) {
        *colon = '\0';
        if (!read_integer(colon + 1, 10, WATCH_MAX_SIZE, &parsed.size))
            return error_new("--watch: '%s' is not a length; give 1 to %d bytes", colon + 1,
                             WATCH_MAX_SIZE);
    }

    if (!*name || ends_with(name, ":"))
        return error_new("--watch: '%s' names no variable; give SYMBOL or ADDRESS[:LEN]", text);
    if (!isdigit((unsigned char)*name))
        parsed.symbol = intern(name);
    else if (!starts_with(name, "0x") ||
             !read_integer(name + 2, 16, USER_SPACE_END - WATCH_MAX_SIZE, &parsed.address))
        return error_new("--watch: '%s' is not a user-space address; give it in hex, such as "
                         "0xc000012340",
                         name);
    *watch = parsed;
    return NULL;
}

static bool is_name(const char *text)
{
    return *text && strlen(text) <= NAME_MAX_LENGTH;
}

struct error *parse_name(const char *option, const char *text, const char **name)
{
    if (!is_name(text))
        return error_new("%s: the name has %zu bytes; give 1 to %d", option, strlen(text),
                         NAME_MAX_LENGTH);
    *name = intern(text);
    return NULL;
}

struct error *parse_pod(const char *text, const char **namespace, const char **name)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *second = copy;
    const char *first = strsep(&second, "/");
    if (!second || strchr(second, '/') || !is_name(first) || !is_name(second))
        return error_new("--pod: '%s' is not NAMESPACE/NAME, such as shop/cart-0", text);
    *namespace = intern(first);
    *name = intern(second);
    return NULL;
}
