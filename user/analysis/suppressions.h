/* Races that the user knows of, in ThreadSanitizer's syntax. docs/suppressions.md has the rules. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "model/digest.h"
#include "model/selector.h"

#define SUPPRESSIONS_MAX_MIB 4

struct suppression {
    char *pattern;
    struct selector selector;
    bool top_only;
    const char *file; /* interned */
    size_t line;
    bool has_matched;
};

/* A zeroed one is empty. */
struct suppressions {
    VEC(struct suppression) rules;
    bool hides_volatile;
};

/* Both add to the rules. `name` stands for the file in errors. */
struct error *suppressions_load(struct suppressions *suppressions, const char *path);
struct error *suppressions_parse(struct suppressions *suppressions, const char *name,
                                 const char *bytes, size_t size);
void suppressions_free(struct suppressions *suppressions);
/* Lists those that have matched nothing, if there are any. `where` says what they were tried on. */
void suppressions_write_unmatched(FILE *out, const struct suppressions *suppressions,
                                  const char *where);

/* Whether an overlap with these keys is suppressed. */
bool suppressions_match(struct suppressions *suppressions, const key_vec *keys,
                        const struct access accesses[2]);
/* Whether it is so by this instruction or its variable alone, whoever the callers are. */
bool suppressions_match_store(const struct suppressions *suppressions, const struct access *access);

/* Moves what is suppressed from a recorded run's races to its statistics. */
void suppressions_apply(struct suppressions *suppressions, struct run *run);
/* The same for the ids that races have only once they are whole. The digest must be finished. */
void suppressions_apply_ids(struct suppressions *suppressions, struct digest *digest);
