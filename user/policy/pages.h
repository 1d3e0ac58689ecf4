/* The kernel gives the target a private copy of each page that it patches. This bounds them. */
#pragma once

#include "policy/site.h"

/* A zeroed one allows none. */
struct pages {
    size_t patched, allowed;
};

/* `bytes` is what the target's memory cgroup has left. */
void pages_note_headroom(struct pages *pages, uint64_t bytes);
/* Whether the site's page is patched already, or now may be. */
bool pages_reserve(struct pages *pages, const struct site *site);
void pages_release(struct pages *pages, const struct code_module *module);

size_t pages_left(const struct pages *pages);
/* Whether there are enough left to spend on code that has not been seen to run. */
bool pages_allow_sweep(const struct pages *pages);
