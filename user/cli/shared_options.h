/* The options that `record` and `report` have in common. */
#pragma once

#include "base/error.h"
#include "model/digest.h"
#include "model/options.h"

struct error *parse_verdict(const char *option, const char *text, enum verdict *verdict);

/* What sets the exit status. */
struct fail_on {
    enum verdict verdict; /* the weakest */
    bool inconclusive;
};

struct error *parse_fail_on(const char *list, struct fail_on *fail_on);
int status_of_run(const struct run *run, const struct fail_on *fail_on);
int status_of_digest(const struct digest *digest, const struct fail_on *fail_on);

bool has_race(const race_vec *races, enum verdict weakest);

/* --debug-dir. The path is kept, not copied. */
struct error *add_debug_folder(pattern_vec *folders, const char *path);
struct error *add_source_folder(pattern_vec *folders, const char *path);
