/* Applies --focus and --exclude, which match a function, its file or its module. */
#pragma once

#include "model/options.h"
#include "program/modules.h"

/* Whether a store at this link-time address is to be sampled. Inlined functions count. */
bool selection_admits(const struct sampler_options *options, const struct module *module,
                      uint64_t address);

/* Whether the pattern matches the function, not counting what is inlined into it. This is cheap. */
bool selection_names_function(const char *pattern, const struct module *module,
                              const struct function *function);
bool selection_names_address(const char *pattern, const struct module *module, uint64_t address);
/* Whether the pattern matches any function, inlined or not. */
bool selection_names_any_code(const char *pattern, const module_vec *modules);

/* The error for a pattern that matches no store, with the names that come nearest. */
struct error *selection_no_match(const char *flag, const char *pattern, const module_vec *modules);
