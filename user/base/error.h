/*
 * A function that can fail returns `struct error *`: NULL for success, else the caller's to free.
 */
#pragma once

struct error;

/* The text is one line: what failed, on what, and what to do next. */
struct error *error_new(const char *format, ...)
    __attribute__((format(printf, 1, 2), returns_nonnull, warn_unused_result));

/* As error_new(), followed by ": " and the description of errno. */
struct error *error_from_errno(const char *format, ...)
    __attribute__((format(printf, 1, 2), returns_nonnull, warn_unused_result));

const char *error_text(const struct error *error);
void error_free(struct error *error);
/* Takes `error`, which may be NULL, and frees it if there is one already. */
void error_keep_first(struct error **kept, struct error *error);

/* Returns from the calling function if `call` fails. */
#define TRY(call)                      \
    do {                               \
        struct error *failed = (call); \
        if (failed)                    \
            return failed;             \
    } while (0)
