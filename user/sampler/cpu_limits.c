#include "sampler/cpu_limits.h"

#include <sched.h>

#include "base/units.h"

#define REVIEW_INTERVAL (2 * SECOND)
#define FUTILE_HOLDS 20

static bool is_our_only_cpu(int cpu)
{
    cpu_set_t ours;
    return cpu >= 0 && sched_getaffinity(0, sizeof(ours), &ours) == 0 && CPU_COUNT(&ours) == 1 &&
           CPU_ISSET(cpu, &ours);
}

struct error *cpu_limits_review(struct cpu_limits *limits, int64_t now_ns)
{
    if (now_ns < limits->review_ns)
        return NULL;
    limits->review_ns = now_ns + REVIEW_INTERVAL;
    int cpu = process_sole_cpu(limits->process);
    limits->hold_settings->parks_always = cpu >= 0 || process_cpu_quota(limits->process) < 1;

    /* Unless the kernel preempts it, a spin keeps out the thread of ours that would park it too. */
    const struct stats *stats = limits->stats;
    if (!is_our_only_cpu(cpu) || stats->holds_parked != limits->parks) {
        limits->holds = stats->holds;
        limits->parks = stats->holds_parked;
    }
    if (stats->holds - limits->holds < FUTILE_HOLDS)
        return NULL;
    return error_new(
        "racewatch and process %d have only CPU %d between them, so a hold keeps every "
        "other thread from running: let racewatch use another CPU",
        process_pid(limits->process), cpu);
}
