/*
 * Two threads run step() for ever. Each of its sites stores to a cell of its own, with a constant
 * of its own, so that only the functions that are meant to be folded are alike.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cells.h"

/* A busy scheduler may keep both threads on one CPU, where neither can run while the other is held.
 */
static void take_own_cpu(void)
{
    static _Atomic int threads;
    int skipped = threads++;
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
        abort();
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus) && skipped-- != 0)
            CPU_CLR(cpu, &cpus);
    if (sched_setaffinity(0, sizeof(cpus), &cpus) != 0)
        abort();
}

static void *repeat(void *cells)
{
    take_own_cpu();
    for (long turn = 0;; turn++) {
        step(cells, turn);
        usleep(300);
    }
    return NULL;
}

void drive(void)
{
    static long cells[2 * RACY];
    long unshared[1] = {0};
    run_twins(unshared);
    for (int i = 0; i < correct_count; i++)
        printf("correct 0x%lx\n", (unsigned long)&cells[i]);
    for (int i = 0; i < racy_count; i++)
        printf("racy 0x%lx\n", (unsigned long)&cells[RACY + i]);
    pthread_t thread;
    if (pthread_create(&thread, NULL, repeat, cells) != 0 || puts("ready") < 0 || fflush(stdout))
        abort();
    alarm(600);
    repeat(cells);
}

#ifndef IN_GO
int main(void)
{
    drive();
}
#endif
