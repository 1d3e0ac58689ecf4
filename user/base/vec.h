/* A growable array of any type. A zeroed one is empty; growing moves the items. */
#pragma once

#include <stdlib.h>

#include "base/memory.h"

#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* The item comes last so that it may be a compound literal. */
#define vec_push(vec, ...)                                                                      \
    do {                                                                                        \
        if ((vec)->count == (vec)->capacity) {                                                  \
            (vec)->capacity = (vec)->capacity * 2 + 4;                                          \
            (vec)->items = xreallocarray((vec)->items, (vec)->capacity, sizeof(*(vec)->items)); \
        }                                                                                       \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                             \
        (vec)->count++;                                                                         \
    } while (0)

/* `item` points to each in turn. */
// NOLINTBEGIN(bugprone-macro-parentheses): `item` is declared here
#define vec_for_each(item, vec)                                                                  \
    for (typeof(&*(vec)->items) item = (vec)->items; item && item < (vec)->items + (vec)->count; \
         item++)
// NOLINTEND(bugprone-macro-parentheses)

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

/* The last item takes the removed one's place. */
#define vec_swap_remove(vec, index) ((vec)->items[index] = (vec)->items[--(vec)->count])

/* Keeps the others in order. `item` points to each in turn. */
#define vec_remove_if(item, vec, condition)      \
    do {                                         \
        size_t kept_ = 0;                        \
        vec_for_each (item, vec) {               \
            if (!(condition))                    \
                (vec)->items[kept_++] = *(item); \
        }                                        \
        (vec)->count = kept_;                    \
    } while (0)

#define vec_sort(vec, compare)                                                 \
    do {                                                                       \
        if ((vec)->count > 1)                                                  \
            qsort((vec)->items, (vec)->count, sizeof(*(vec)->items), compare); \
    } while (0)

#define vec_free(vec)                       \
    do {                                    \
        free((vec)->items);                 \
        (vec)->items = NULL;                \
        (vec)->count = (vec)->capacity = 0; \
    } while (0)
