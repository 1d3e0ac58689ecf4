/* Spends the budget on uprobes: tripwires for stores that have not run, turns for those that have.
 */
#pragma once

#include "policy/batches.h"

/* Start with `batches` and `process` set, and the rest zero. */
struct survey {
    struct batches *batches;
    const struct process *process;
    size_t pages_patched, pages_allowed;
    int64_t pages_checked_ns, park_offered_ns;
};

/* Each returns whether it has more to do once its account is in credit. */
bool survey_explore(struct survey *survey, int64_t now_ns);
bool survey_give_turns(struct survey *survey, enum account account, int64_t now_ns);

/* Takes out their probes, and lets other modules have their pages. */
void survey_forget_gone_modules(struct survey *survey);

enum survey_stage survey_stage(const struct survey *survey);

/* Sets tripwires, unpaced, on the code of a program that has yet to start. */
void survey_prime(struct survey *survey, int64_t now_ns);
