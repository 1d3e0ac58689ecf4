/* Allocation that does not fail, and variables that clean up after themselves. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

/* Out of memory ends the process, and with it every probe: the target is safe. */
void *xcalloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *xvasprintf(const char *format, va_list args)
    __attribute__((format(printf, 1, 0), returns_nonnull));

void cleanup_free(void *pointer);
void cleanup_close(const int *fd);
void cleanup_fclose(FILE **file);

#define AUTO_FREE __attribute__((cleanup(cleanup_free)))
#define AUTO_CLOSE __attribute__((cleanup(cleanup_close)))
#define AUTO_FCLOSE __attribute__((cleanup(cleanup_fclose)))
