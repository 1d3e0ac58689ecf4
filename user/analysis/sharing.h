/*
 * Notes where each running store writes and who meets it there, for `report --shared`.
 *
 * While sampling, this only keeps what probes and holds have brought anyway. Names are looked up
 * once, when the probes are out.
 */
#pragma once

#include "model/shared_variable.h"
#include "program/store.h"

#define SHARING_MAX_THREADS 64

typedef VEC(uint32_t) thread_set;

struct site_sharing {
    const struct site *site;
    struct shared_variable seen; /* all but the counts that the site itself keeps */
    bool address_is_shared;
    thread_set threads;
    uint64_t last_holds[RW_SLOTS]; /* to count a hold once, however many came during it */
};

/* Starts zeroed. */
struct sharing {
    void *by_site;
    VEC(struct site_sharing *) sites;
};

/* Call before the record's counts are taken. */
void sharing_note_record(struct sharing *sharing, const struct site *site,
                         const struct rw_site *record);
/* `accesses` are as in struct race, whatever their verdict. */
void sharing_note_overlap(struct sharing *sharing, const struct site *site,
                          const struct rw_snapshot *holder, const struct access accesses[2]);
void sharing_note_race(struct sharing *sharing, const struct site *site, const struct race *race);

/* Adds the hottest to `variables`. Names from debug information get at most `most_cpu_ns`. */
void sharing_sum_up(const struct sharing *sharing, const module_vec *modules, int64_t most_cpu_ns,
                    shared_variable_vec *variables);
void sharing_forget(struct sharing *sharing, const struct module *module);
void sharing_free(struct sharing *sharing);

/* Does nothing for 0, for a known one, or past SHARING_MAX_THREADS. */
void thread_set_add(thread_set *threads, uint32_t tid);
/* The innermost that is not an inlined wrapper such as std::atomic::store. `stack` is not empty. */
const struct frame *sharing_telling_frame(const frame_vec *stack);
