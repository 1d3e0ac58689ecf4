#include "cli/values.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>

#include "base/clock.h"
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

/* Moves past a number such as 12, 1.5 or .5: no sign, exponent, hex or NaN. */
static bool take_decimal(const char **text, long double *value)
{
    size_t length = strspn(*text, DIGITS ".");
    char *end;
    *value = strtold(*text, &end);
    if (length == 0 || end != *text + length)
        return false;
    *text = end;
    return true;
}

static bool take_unit(const char **text, int64_t *ns)
{
    /* "ms" must come before "m". */
    static const struct {
        const char *name;
        int64_t ns;
    } units[] = {
        {"ns", 1},     {"us", MICROSECOND}, {"µs", MICROSECOND},  {"ms", MILLISECOND},
        {"s", SECOND}, {"m", 60 * SECOND},  {"h", 3600 * SECOND}, {"d", 86400 * SECOND},
    };

    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        if (starts_with(*text, units[i].name)) {
            *text += strlen(units[i].name);
            *ns = units[i].ns;
            return true;
        }
    }
    return false;
}

static bool read_duration(const char *text, enum bare_number bare, long double *ns)
{
    const char *rest = text;
    long double number;
    if (bare == BARE_NUMBER_IS_SECONDS && take_decimal(&rest, &number) && !*rest) {
        *ns = number * SECOND;
        return true;
    }
    *ns = 0;
    do {
        int64_t unit;
        if (!take_decimal(&text, &number) || !take_unit(&text, &unit))
            return false;
        *ns += number * unit;
    } while (*text);
    return true;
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

struct error *parse_duration(const char *option, const char *text, enum bare_number bare,
                             int64_t *ns)
{
    /* Leaves room to add a duration to any clock. */
    static const int64_t longest = 36500 * (86400 * SECOND);

    long double exact;
    if (!read_duration(text, bare, &exact))
        return error_new(
            "%s: '%s' is not a duration; give a number and a unit, such as 250us, 5ms, "
            "30s or 1h30m",
            option, text);
    if (exact < 1)
        return error_new("%s: '%s' is too short; give a duration above zero", option, text);
    if (exact > longest)
        return error_new("%s: '%s' is too long; give at most 100 years", option, text);
    *ns = exact + 0.5L;
    return NULL;
}

struct error *parse_percentage(const char *option, const char *text, double *share)
{
    const char *rest = text;
    long double percent;
    if (!take_decimal(&rest, &percent) || strcmp(rest, "%") != 0)
        return error_new("%s: '%s' is not a percentage; give a number and %%, such as 2%% or 0.5%%",
                         option, text);
    double value = percent / 100;
    if (value <= 0 || percent > 100)
        return error_new("%s: '%s' is out of range; give more than 0%% and at most 100%%", option,
                         text);
    *share = value;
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
