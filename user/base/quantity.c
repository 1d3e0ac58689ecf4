#include "base/quantity.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/util.h"

#define DIGITS "0123456789"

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
