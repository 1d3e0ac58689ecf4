/* The patterns of --focus and --exclude, and suggestions for one that matches nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* As in ThreadSanitizer's suppressions: a substring, with `*`, `^` and `$`. NULL never matches. */
bool pattern_matches(const char *pattern, const char *text);

#define SUGGESTIONS 3

/* Start with `wanted` set, and the rest zero. The names are kept, not copied. */
struct suggestions {
    const char *wanted;
    struct suggestion {
        const char *name;
        size_t distance;
    } best[SUGGESTIONS];
};

void suggestions_offer(struct suggestions *suggestions, const char *name);
/* "; did you mean A, B or C?", or "" if no name came near. The caller frees it. */
char *suggestions_text(const struct suggestions *suggestions);
