/* A run of code, usually one function's, and the way through it an instruction at a time. */
#pragma once

#include "x86/decode.h"

struct listing {
    const uint8_t *bytes;
    uint64_t start;
    size_t size;
};

/* False outside the listing, and for bytes that are no instruction. */
static inline bool listing_decode(const struct listing *listing, uint64_t address,
                                  struct instruction *instruction)
{
    uint64_t offset = address - listing->start;
    return offset < listing->size &&
           decode(listing->bytes + offset, listing->size - offset, address, instruction);
}

static inline bool listing_ends_with(const struct listing *listing, const struct instruction *last)
{
    return instruction_end(last) - listing->start == listing->size;
}

/* `step` is each instruction in turn, up to the end or to the first bytes that are none. */
// NOLINTBEGIN(bugprone-macro-parentheses): `step` is declared here
#define listing_for_each(step, listing)                           \
    for (struct instruction step = {.address = (listing)->start}; \
         listing_decode(listing, instruction_end(&step), &step);)
// NOLINTEND(bugprone-macro-parentheses)

/* Decodes forward from a function's start, the only sure way, to the one that ends at `end`. */
static inline bool decode_ending_at(const uint8_t *function, uint64_t start, uint64_t end,
                                    struct instruction *instruction)
{
    struct listing before = {function, start, end > start ? end - start : 0};
    listing_for_each (step, &before) {
        *instruction = step;
        if (listing_ends_with(&before, &step))
            return true;
    }
    return false;
}
