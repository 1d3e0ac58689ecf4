/* Which findings of a finished digest a report shows, and in what order. */
#pragma once

#include "model/digest.h"
#include "model/selector.h"

struct wanted_symbol {
    const char *text; /* part of the name of a function or variable */
    struct selector selector;
};

/* A race must pass each list that is not empty, by any of its items. */
struct filter {
    VEC(enum verdict) verdicts;
    VEC(struct id_prefix) ids;
    VEC(struct wanted_symbol) symbols;
};

enum sort_key {
    SORT_COUNT,
    SORT_VERDICT,
    SORT_KIND,
    SORT_VARIABLE,
    SORT_SYMBOL,
    SORT_MODULE,
    SORT_ID,
    SORT_FIRST,
    SORT_LAST,
    SORT_PROCESSES,
    SORT_KEY_COUNT,
};

typedef VEC(enum sort_key) sort_key_vec;

const char *sort_key_name(enum sort_key key);

/* Leaves out the bugs that `baseline` has, whatever their verdicts there. */
void digest_subtract(struct digest *digest, struct digest *baseline);
/* A variable passes by its own names, and by the verdict and id of its race. */
void digest_filter(struct digest *digest, const struct filter *filter);
/* Ties keep the order of urgency. */
void digest_sort(struct digest *digest, const sort_key_vec *keys);

void filter_free(struct filter *filter);
