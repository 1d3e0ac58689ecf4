/*
 * Reading a large library takes a tenth of a second, and a target may load and unload one many
 * times a second. So a file that has been unloaded is read again only as often as the budget
 * allows. A new one never waits, since it may be one that patches code.
 */
#pragma once

#include "program/modules.h"

/* Start with all zero. */
struct reloads {
    mapping_vec unloaded;
    int64_t due_ns;
    bool waiting; /* some may have been put off */
};

void reloads_forget(struct reloads *reloads);

/* The files that the next refresh of the modules must leave out, or NULL. */
const mapping_vec *reloads_put_off(struct reloads *reloads);
/* After that refresh, which took `cost_ns`. `pace` is the budget's. */
void reloads_note(struct reloads *reloads, const module_vec *modules, int64_t cost_ns, double pace);
/* Whether it is time for another refresh, for the sake of what was put off. */
bool reloads_are_due(const struct reloads *reloads);
