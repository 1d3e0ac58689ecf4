#include "sampler/forks.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

#define SHORTEST_INTERVAL (5 * MILLISECOND)
#define LONGEST_INTERVAL (250 * MILLISECOND)

struct error *forks_open(struct forks *forks, const struct process *process)
{
    forks_start_over(forks);
    return fork_tracker_open(&forks->tracker, process);
}

void forks_start_over(struct forks *forks)
{
    forks->any_seen = false;
    forks->looked_ns = forks->wary_since_ns = clock_now();
}

void forks_close(struct forks *forks)
{
    fork_tracker_close(&forks->tracker);
}

/* The looks come quickly at first, and half as often after each one that finds nothing. */
int64_t forks_rest_ns(const struct forks *forks, int64_t now_ns)
{
    int64_t calm_ns = forks->looked_ns - forks->wary_since_ns;
    return forks->looked_ns + CLAMP(calm_ns, SHORTEST_INTERVAL, LONGEST_INTERVAL) - now_ns;
}

struct fork_exposure forks_look(struct forks *forks, int64_t now_ns)
{
    struct fork_tracker *tracker = &forks->tracker;
    fork_tracker_look(tracker);
    struct fork_exposure exposure = {
        .found = tracker->found.count,
        .cores = tracker->running ? MIN(tracker->running, sysconf(_SC_NPROCESSORS_ONLN)) : 0,
        .time_ns = now_ns - forks->looked_ns,
    };
    forks->looked_ns = now_ns;
    if (exposure.found) {
        forks->any_seen = true;
        forks->wary_since_ns = 0; /* until there are probes again */
    }
    return exposure;
}

void forks_note_probes(struct forks *forks, bool any_stand)
{
    if (any_stand && !forks->had_probes && forks->any_seen)
        forks->looked_ns = forks->wary_since_ns = clock_now();
    forks->had_probes = any_stand;
}
