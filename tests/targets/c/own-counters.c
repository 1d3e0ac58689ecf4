/*
 * own-counters: eight threads, each storing only to its own counter. More of them can run than
 * there are CPUs, so one is often preempted in a probe while the next enters it.
 */
#include "target.h"

#define THREADS 8

static NOINLINE void bump(long *counter)
{
    ++*counter;
}

static void *work(void *sleeps)
{
    long *counter = calloc(1, 256), rounds = 0;
    require(counter, "out of memory");
    for (; running(); rounds++) {
        bump(counter);
        for (volatile int i = 0; i < 20000; i++) {
        }
        if (sleeps)
            usleep(300);
    }
    require(*counter == rounds, "counted %ld of %ld rounds", *counter, rounds);
    free(counter);
    return NULL;
}

int main(void)
{
    target_init();
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = spawn(work, i % 2);
    announce_ready();
    join_all(threads, THREADS);
    return 0;
}
