/*
 * Decides which loads get a tripwire. A rare read of what is written often is found only by holding
 * the read, and no look lasts long enough to see it. So a store that keeps writing the same places
 * leads to the loads near it that may read them, and a function that runs seldom to those in it.
 */
#pragma once

#include "policy/orders.h"

/* Starts zeroed. Each is in order of arrival. */
struct readers {
    site_vec stores; /* whose loads are yet to be found */
    function_ref_vec rare;
    site_vec loads; /* that wait for a tripwire */
};

void readers_free(struct readers *readers);
void readers_forget(struct readers *readers, const struct code_module *module);

/* For a site that has run. Does nothing unless it is of either kind. */
void readers_follow(struct readers *readers, struct site *site);
/* For a function that may run seldom. It can be asked again, as more stores become known. */
void readers_try(struct readers *readers, struct function_ref function);
void readers_put_back(struct readers *readers, struct site *load);

bool readers_are_none(const struct readers *readers);
/* As probe_queue_take(). */
int64_t readers_take(struct readers *readers, const struct executor *executor, size_t wanted,
                     site_vec *sites);
