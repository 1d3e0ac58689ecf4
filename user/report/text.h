/* Races in the form of Go's race detector, or of ThreadSanitizer when there is no goroutine. */
#pragma once

#include <stdio.h>

#include "model/digest.h"

/* `recording` is a path that has the race, or NULL. */
void text_write_race(FILE *out, const struct run_info *info, const struct race *race,
                     const char *recording);
/* What has been learned of a race since it was written. */
void text_write_sampled_creation_stacks(FILE *out, const struct race *race);
/* The processes that showed a race. */
void text_write_occurrences(FILE *out, const char *indent, const struct digest *digest,
                            const struct finding *finding);

/* What a kind of race may do, as a phrase; NULL for the unknown kind. */
const char *race_kind_words(enum race_kind kind);
