/* Code that decodes well, and that a probe or a hold would still break. */
#pragma once

#include "sampler/modules.h"
#include "x86/scan.h"

/* `scan` is that of the function, in link-time addresses. */
bool function_is_hazardous(const struct process *process, const struct module *module,
                           const struct function *function, const struct scan *scan);
