#include "base/pattern.h"

#include <ctype.h>

#include "base/memory.h"
#include "base/util.h"

#define LONGEST_WANTED 128

bool pattern_matches(const char *pattern, const char *text)
{
    if (!text)
        return false;
    bool at_start = *pattern == '^';
    pattern += at_start;
    const char *end = pattern + strlen(pattern);
    bool at_end = end > pattern && end[-1] == '$';
    end -= at_end;

    /* Each piece between stars is taken at its first place, which leaves most for the rest. */
    for (;;) {
        const char *star = memchr(pattern, '*', end - pattern);
        size_t length = (star ?: end) - pattern, left = strlen(text);
        if (!star && at_end)
            return (at_start ? left == length : left >= length) &&
                   memcmp(text + left - length, pattern, length) == 0;
        const char *found = memmem(text, left, pattern, length);
        if (!found || (at_start && found != text))
            return false;
        if (!star)
            return true;
        text = found + length;
        pattern = star + 1;
        at_start = false;
    }
}

/* The fewest edits that turn `wanted` into some part of `name`, whatever the case. */
static size_t distance_within(const char *wanted, size_t length, const char *name)
{
    size_t column[LONGEST_WANTED + 1], best = length;
    for (size_t i = 0; i <= length; i++)
        column[i] = i;
    for (; *name; name++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= length; i++) {
            bool differ = tolower((unsigned char)wanted[i - 1]) != tolower((unsigned char)*name);
            size_t edits = MIN(diagonal + differ, MIN(column[i], column[i - 1]) + 1);
            diagonal = column[i];
            column[i] = edits;
        }
        best = MIN(best, column[length]);
    }
    return best;
}

static bool is_nearer(const struct suggestion *a, const struct suggestion *b)
{
    if (!b->name || a->distance != b->distance)
        return !b->name || a->distance < b->distance;
    return strlen(a->name) < strlen(b->name);
}

void suggestions_offer(struct suggestions *suggestions, const char *name)
{
    if (!name)
        return;
    size_t length = MIN(strlen(suggestions->wanted), LONGEST_WANTED);
    struct suggestion offered = {name, distance_within(suggestions->wanted, length, name)};
    if (offered.distance > (length + 2) / 3)
        return;
    for (int i = 0; i < SUGGESTIONS && offered.name; i++) {
        struct suggestion kept = suggestions->best[i];
        if (kept.name && strcmp(kept.name, offered.name) == 0)
            return;
        if (is_nearer(&offered, &kept)) {
            suggestions->best[i] = offered;
            offered = kept;
        }
    }
}

char *suggestions_text(const struct suggestions *suggestions)
{
    const struct suggestion *best = suggestions->best;
    if (!best[0].name)
        return xstrdup("");
    if (!best[1].name)
        return xasprintf("; did you mean %s?", best[0].name);
    if (!best[2].name)
        return xasprintf("; did you mean %s or %s?", best[0].name, best[1].name);
    return xasprintf("; did you mean %s, %s or %s?", best[0].name, best[1].name, best[2].name);
}
