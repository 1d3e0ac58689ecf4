/*
 * What the C targets share. Each prints "ready" once it runs, exits 0 after SIGTERM, and exits 1
 * with a message as soon as it sees a wrong result. Tests find racing lines by "race:" comments.
 */
#pragma once

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

/* Keeps a function in the stack, and its accesses apart from those of its caller. */
#define NOINLINE __attribute__((noinline))

#define require(condition, ...)   \
    do {                          \
        if (!(condition))         \
            errx(1, __VA_ARGS__); \
    } while (0)

/* So that a test that is killed leaves nothing behind for ever. */
#define LIFETIME_SECONDS 1800

static atomic_bool stop_requested;

static inline bool running(void)
{
    return !stop_requested;
}

static inline void request_stop(int number)
{
    (void)number;
    stop_requested = true;
}

static inline void target_init(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGTERM, request_stop);
    signal(SIGALRM, request_stop);
    alarm(LIFETIME_SECONDS);
}

static inline void announce_ready(void)
{
    puts("ready");
}

static inline bool racy_variant(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], "racy") == 0)
        return true;
    if (strcmp(argv[1], "correct") != 0)
        errx(2, "the variant is racy or correct, not %s", argv[1]);
    return false;
}

/* Sleeps for `ns`, give or take a quarter, so that no two threads keep in step. */
static inline void pause_about(int64_t ns)
{
    uint64_t seed = clock_now();
    clock_sleep(ns * 3 / 4 + (int64_t)(random_next(&seed) % (ns / 2 + 1)));
}

static inline pthread_t spawn(void *(*body)(void *), uintptr_t argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, body, (void *)argument) == 0, "cannot start a thread");
    return thread;
}

static inline void pin_to(uintptr_t cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(cpu, &cpus);
    require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "cannot move to CPU %zu", cpu);
}

static inline void join_all(const pthread_t *threads, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* Runs `body` in two threads with the same argument, until both return. */
static inline void run_pair(void *(*body)(void *), uintptr_t argument)
{
    pthread_t threads[] = {spawn(body, argument), spawn(body, argument)};
    announce_ready();
    join_all(threads, ARRAY_SIZE(threads));
}

/* Calls `step` in a tight loop until told to stop, and prints "iterations N" every 100 ms. */
static inline void spin_and_report(void (*step)(void))
{
    enum {
        BATCH = 100
    };
    while (running()) {
        int64_t end = clock_now() + 100 * MILLISECOND;
        long iterations = 0;
        for (; clock_now() < end; iterations += BATCH)
            for (int i = 0; i < BATCH; i++)
                step();
        printf("iterations %ld\n", iterations);
    }
}
