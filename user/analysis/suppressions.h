/* Races that the user knows of, in ThreadSanitizer's syntax. docs/suppressions.md has the rules. */
#pragma once

#include "base/error.h"
#include "model/run.h"

#define SUPPRESSIONS_MAX_MIB 4

struct suppression {
    char *pattern;
    bool top_only;
};

/* A zeroed one is empty. */
struct suppressions {
    VEC(struct suppression) rules;
};

/* Both add to the rules. `name` stands for the file in errors. */
struct error *suppressions_load(struct suppressions *suppressions, const char *path);
struct error *suppressions_parse(struct suppressions *suppressions, const char *name,
                                 const char *bytes, size_t size);
void suppressions_free(struct suppressions *suppressions);

/* Whether an overlap with this access on either side is suppressed. */
bool suppressions_match(const struct suppressions *suppressions, const struct access *access);
/* Whether it is so by the instruction or its variable alone, whoever the callers are. */
bool suppressions_match_store(const struct suppressions *suppressions, const struct access *access);

/* Moves what is suppressed from a recorded run's races to its statistics. */
void suppressions_apply(const struct suppressions *suppressions, struct run *run);
