#include "base/escape.h"

#include <stdarg.h>

#include "base/memory.h"
#include "base/util.h"

#define ESCAPE_LENGTH (sizeof("\\xNN") - 1)

static const struct {
    uint32_t first, last;
} unsafe_ranges[] = {
    {0x00, 0x1f},           /* C0 controls */
    {0x7f, 0x9f},           /* DEL and the C1 controls */
    {0x061c, 0x061c},       /* Arabic letter mark */
    {0x200e, 0x200f},       /* direction marks */
    {0x2028, 0x202e},       /* line and paragraph separators, direction overrides */
    {0x2066, 0x2069},       /* direction isolates */
    {0xd800, 0xdfff},       /* surrogates */
    {0x110000, UINT32_MAX}, /* beyond Unicode */
};

static bool is_safe(uint32_t code_point)
{
    for (size_t i = 0; i < ARRAY_SIZE(unsafe_ranges); i++)
        if (code_point >= unsafe_ranges[i].first && code_point <= unsafe_ranges[i].last)
            return false;
    return true;
}

/* The length of the first character, or 0 if it is malformed or unsafe. */
static size_t safe_length(const uint8_t *text)
{
    static const uint32_t least_of_length[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};

    if (text[0] < 0x80)
        return is_safe(text[0]) ? 1 : 0;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;

    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    uint32_t code_point = text[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code_point = code_point << 6 | (text[i] & 0x3f);
    }
    return code_point >= least_of_length[length] && is_safe(code_point) ? length : 0;
}

char *escape_text(const char *text)
{
    char *escaped = xcalloc(strlen(text) + 1, ESCAPE_LENGTH);
    char *end = escaped;
    for (const uint8_t *next = (const uint8_t *)text; *next;) {
        size_t length = safe_length(next);
        if (length) {
            end = mempcpy(end, next, length);
            next += length;
        } else {
            end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", *next++);
        }
    }
    return escaped;
}

void escape_print_line(FILE *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *line = xvasprintf(format, args);
    va_end(args);
    AUTO_FREE char *escaped = escape_text(line);
    fprintf(out, "%s\n", escaped);
}
