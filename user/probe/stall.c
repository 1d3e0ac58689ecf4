#include "probe/stall.h"

#include "base/clock.h"
#include "policy/tunables.h"

void stall_begin(struct stall *stall, const struct stall_signs *signs, uint64_t goroutine)
{
    *stall = (struct stall){signs, goroutine, clock_now(), process_cpu_ns(signs->process)};
}

static bool flag_is_set(const struct process *process, uint64_t address)
{
    uint8_t flag = 0;
    return process_read(process, address, &flag, sizeof(flag)) && flag;
}

static bool go_waits(const struct stall *stall)
{
    const struct stall_signs *signs = stall->signs;
    uint64_t gc_waiting = signs->gc_waiting, preempt_stop = signs->g_preempt_stop;
    return (gc_waiting && flag_is_set(signs->process, gc_waiting)) ||
           (preempt_stop && stall->goroutine &&
            flag_is_set(signs->process, stall->goroutine + preempt_stop));
}

/* A busy program that goes quiet is waiting for a lock, or for work, that the thread holds. */
static bool gone_quiet(struct stall *stall, int64_t now_ns)
{
    double usual = stall->signs->usual_cores;
    int64_t window_ns = now_ns - stall->since_ns;
    if (stall->signs->starting || window_ns < SHORTEST_STALL ||
        usual * (double)window_ns < USUAL_WORK)
        return false;
    int64_t cpu_ns = process_cpu_ns(stall->signs->process);
    double cores = (double)(cpu_ns - stall->cpu_ns) / (double)window_ns;
    stall->since_ns = now_ns;
    stall->cpu_ns = cpu_ns;
    return cores < usual * STALLED_SHARE;
}

bool stall_check(struct stall *stall, int64_t now_ns)
{
    return go_waits(stall) || gone_quiet(stall, now_ns);
}
