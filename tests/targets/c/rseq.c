/*
 * A correct per-CPU counter, whose total is checked at the end. A probe moves the commit out of its
 * restartable sequence, and then a thread that is preempted there overwrites the others' updates.
 */
#include <sched.h>
#include <sys/rseq.h>

#include "target.h"

#define THREADS 6
#define BURST 200
#define MOST_CPUS 8192

bool percpu_increment(struct rseq *area, long *counters);

static long per_cpu[MOST_CPUS];
static atomic_long expected;

/* The threads share a CPU and wake often, so they preempt each other on any machine. */
static void stay_on_this_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "cannot stay on one CPU");
}

static void *count(void *unused)
{
    struct rseq *area = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);
    for (; running(); pause_about(500 * MICROSECOND)) {
        for (int done = 0; done < BURST;)
            done += percpu_increment(area, per_cpu);
        expected += BURST;
    }
    return unused;
}

int main(void)
{
    require(__rseq_size > 0, "glibc has not registered rseq");
    target_init();
    stay_on_this_cpu();
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = spawn(count, 0);
    announce_ready();
    join_all(threads, THREADS);

    long total = 0;
    for (size_t cpu = 0; cpu < MOST_CPUS; cpu++)
        total += per_cpu[cpu];
    require(total == expected, "counted %ld of %ld increments", total, (long)expected);
    return 0;
}
