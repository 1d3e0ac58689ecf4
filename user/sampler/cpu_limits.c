#include "sampler/cpu_limits.h"

#include <sched.h>

#include "base/util.h"

#define REVIEW_INTERVAL (2 * SECOND)
/* Much less would all go on racewatch's own waking, which no quota of the target's pays for. */
#define SMALLEST_SCALE 0.25
#define FUTILE_HOLDS 20

double cpu_limits_budget_scale(const struct process *process)
{
    double quota = process_cpu_quota(process);
    return CLAMP(quota, SMALLEST_SCALE, 1);
}

static bool is_our_only_cpu(int cpu)
{
    cpu_set_t ours;
    return cpu >= 0 && sched_getaffinity(0, sizeof(ours), &ours) == 0 && CPU_COUNT(&ours) == 1 &&
           CPU_ISSET(cpu, &ours);
}

struct error *cpu_limits_review(struct cpu_limits *cpu_limits, struct bpf_session *bpf,
                                int64_t now_ns)
{
    if (now_ns < cpu_limits->review_ns)
        return NULL;
    cpu_limits->review_ns = now_ns + REVIEW_INTERVAL;
    const struct process *process = bpf->request.process;
    int cpu = process_sole_cpu(process);
    bpf->hold_settings.parks_always = cpu >= 0 || process_cpu_quota(process) < 1;

    /* Unless the kernel preempts it, a spin keeps out the thread of ours that would park it too. */
    uint64_t holds = SHARED_LOAD(bpf->programs->shared->holds);
    uint64_t parks = bpf->hold_settings.counts.parked;
    if (!is_our_only_cpu(cpu) || parks != cpu_limits->parks) {
        cpu_limits->holds = holds;
        cpu_limits->parks = parks;
    }
    if (holds - cpu_limits->holds < FUTILE_HOLDS)
        return NULL;
    return error_new(
        "racewatch and process %d have only CPU %d between them, so a hold keeps every "
        "other thread from running: let racewatch use another CPU",
        process_pid(process), cpu);
}
