/* What every unit test includes: cmocka, and assertions on errors. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

#define assert_ok(call)                          \
    do {                                         \
        struct error *failure = (call);          \
        if (failure)                             \
            fail_msg("%s", error_text(failure)); \
    } while (0)

#define assert_contains(text, part)                          \
    do {                                                     \
        if (!strstr((text), (part)))                         \
            fail_msg("\"%s\" lacks \"%s\"", (text), (part)); \
    } while (0)

#define assert_fails_with(call, part)               \
    do {                                            \
        struct error *failure = (call);             \
        assert_non_null(failure);                   \
        assert_contains(error_text(failure), part); \
        error_free(failure);                        \
    } while (0)
