/* For --recheck: aims the budget at races that are known, and keeps count of what they do now. */
#pragma once

#include "analysis/known_sites.h"
#include "analysis/overlap.h"
#include "model/recheck.h"
#include "policy/policy.h"

/* Start with the first three set, and the rest zero. It does nothing if `known` is NULL. */
struct rechecker {
    const race_vec *known;
    recheck_vec *results; /* one for each of those */
    struct policy *policy;
    known_site_vec sites;
};

/* Results with nothing seen yet. */
recheck_vec rechecks_begin(const race_vec *known);

/* The results have their runs and holds only after this. */
void rechecker_free(struct rechecker *rechecker);
/* For a module that the policy has just been given. */
void rechecker_aim(struct rechecker *rechecker, struct function_scanner *scanner,
                   struct module *module);
/* Whether some side is in the program, or in a library that it may yet load. */
bool rechecker_may_find(const struct rechecker *rechecker);
void rechecker_forget(struct rechecker *rechecker, const struct module *module);

/* For one that is not dropped. Either of its sites may be NULL. */
void rechecker_note_overlap(struct rechecker *rechecker, const struct overlap *overlap,
                            struct site *const sites[2]);
/* For one whose partners came just as the hold had ended. */
void rechecker_note_wait(struct rechecker *rechecker, const struct near_miss *near_miss);
