/*
 * A fork inherits the probes and traps on them, but no BPF program runs there to count the hits or
 * to raise an alarm. A store that is cold in the parent may make a child a thousand times slower.
 *
 * So the forks are sampled. Each one that is running at a look is taken to have made no progress
 * since the last. That overcharges for one that is seen, and on average pays for those that are
 * not. The probes then go, which frees the forks too, and the budget says when they may come back.
 */
#pragma once

#include "proc/follow/fork_tracker.h"

struct forks {
    struct fork_tracker tracker;
    bool any_seen;
    bool had_probes;
    int64_t looked_ns, wary_since_ns;
};

struct error *forks_open(struct forks *forks, const struct process *process);
/* For a program that is about to start. */
void forks_start_over(struct forks *forks);
void forks_close(struct forks *forks);

/* How long until the next look is due. An earlier one is fine, unless a fork has prompted it. */
int64_t forks_rest_ns(const struct forks *forks, int64_t now_ns);

struct fork_exposure {
    unsigned found;  /* since the last look; all have the probes, if any stand */
    unsigned cores;  /* that they are using */
    int64_t time_ns; /* for which they are taken to have had them */
};

struct fork_exposure forks_look(struct forks *forks, int64_t now_ns);
/* Call whenever probes may have gone in or out. */
void forks_note_probes(struct forks *forks, bool any_stand);
