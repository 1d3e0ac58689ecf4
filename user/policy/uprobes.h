/* Spends on uprobes: tripwires for sites that have not run, permits for those that have. */
#pragma once

#include "policy/batches.h"
#include "policy/pages.h"

/* Start with `batches` as it asks, and the rest zero. */
struct uprobes {
    struct batches batches;
    struct pages pages;
    int64_t park_permitted_ns;
};

/* Spends what each account has. Returns how long until one that has more to do is in credit. */
int64_t uprobes_advance(struct uprobes *uprobes, int64_t now_ns);
/* Sets tripwires, unpaced, on the code of a program that has yet to start. */
void uprobes_prime(struct uprobes *uprobes, int64_t now_ns);
