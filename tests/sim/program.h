/* A model's code, laid out as one module for the policy. */
#pragma once

#include "policy/site.h"
#include "sim/model.h"

struct store {
    const struct model_running *group; /* NULL if it never runs */
    double rate;                       /* of its bursts, in a second */
    bool looks_shared, looks_private, is_refused;
};

struct module {
    struct code_module code;
    function_number_vec running;
    const struct model_running **groups; /* for each function; NULL if it never runs */
};

void program_create(struct module *program, const struct model *model, uint64_t *seed);
void program_free(struct module *program);

void program_scan(struct module *program, const struct model *model, uint32_t number,
                  uint64_t *seed);
