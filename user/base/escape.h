/*
 * Makes untrusted text safe to show. Each byte of a control character, of a character that reorders
 * or breaks a line, or of invalid UTF-8 becomes \xNN. The result is valid UTF-8 on one line, so it
 * suits terminals and JSON alike. Backslashes stay as they are: escaping twice changes nothing.
 */
#pragma once

#include <stdio.h>

/* The caller frees the copy. */
char *escape_text(const char *text) __attribute__((returns_nonnull));

/* Formats, escapes all of it, and adds a newline. */
void escape_print_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
