/* Loads far outnumber stores, so one becomes a site only when a store leads to it. */
#pragma once

#include "program/store.h"
#include "x86/scan.h"

/* Of the function just scanned. One that an earlier run saw shared is a site at once. */
void loads_keep(const struct sampler_options *options, const struct scan *scan,
                struct module *module, uint32_t function);

/* The site of the load at an address in the target, or (if `ending`) just before it; or NULL. */
struct site *loads_site_at(const struct sampler_options *options, struct function_ref function,
                           uint64_t address, bool ending);
/*
 * Appends up to `wanted` new sites that may read what `store` writes: the same global, or nearby, a
 * field at the same offset and of the same size. Only functions that have been scanned count.
 */
void loads_find_readers(const struct sampler_options *options, const struct store *store,
                        size_t wanted, site_vec *readers);
/* The same in one function, for all the stores that have been asked about. */
void loads_find_in(const struct sampler_options *options, struct function_ref function,
                   size_t wanted, site_vec *readers);
