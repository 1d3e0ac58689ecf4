/* Code that decodes well, and that a probe or a hold would still break. */
#pragma once

#include "program/store.h"
#include "x86/scan.h"

/* Whether the code around a store has been patched since it was scanned. Ask before each probe. */
bool store_is_patched(const struct process *process, const struct store *store);

/*
 * A library that is loaded later, by dlopen() or just after an exec, can hook a function, and copy
 * its first bytes, before it is noticed. This sets `hookable_bytes` for the executable's functions
 * that it could find.
 */
void hazards_mark_hookable(struct module *module, bool is_loading);

/* `scan` is that of the function, in link-time addresses. */
bool function_is_hazardous(const struct process *process, const struct module *module,
                           const struct function *function, const struct scan *scan);
