/* `report --explain`: looks a line or a function up in what recordings say of their sites. */
#pragma once

#include "base/error.h"
#include "model/options.h"
#include "model/site_log.h"
#include "report/explanation.h"

/* Start with the first two set, and the rest zero. */
struct explainer {
    const char *wanted; /* FILE:LINE, or a pattern for a function */
    const pattern_vec *debug_folders;

    explanation lines;
    size_t logs;
    const char *missing; /* a module that could not be read */
    bool lacks_names;    /* for some of the sites that ran in such a one */
};

void explainer_add(struct explainer *explainer, const struct site_log *log);
/* Fails if there is nothing to say. */
struct error *explainer_write(struct explainer *explainer, FILE *out);
void explainer_free(struct explainer *explainer);
