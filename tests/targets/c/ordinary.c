/*
 * Statements as servers write them: with a cast, a call, a named constant and a volatile. A worker
 * also asks for the length of a queue without its lock. C, and C++ too.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define ITEM_FETCHED 8
#define PUBLISH(cell, value) __atomic_store_n(&(cell), value, __ATOMIC_RELEASE)
#define LIFETIME_SECONDS 1800

struct item {
    uint32_t last_used;
    uint16_t flags;
};

struct queue {
    long length;
};

struct item *item;
struct queue *queue;
volatile uint32_t coarse_clock;
long generation;

static bool racy;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static NOINLINE long seconds_up(void)
{
    return time(NULL) - 1000;
}

NOINLINE void tick_clock(void)
{
    coarse_clock = (uint32_t)seconds_up(); /* race: tick */
}

NOINLINE void touch_item(struct item *touched)
{
    touched->flags |= ITEM_FETCHED;
    touched->last_used = coarse_clock; /* race: touch */
}

NOINLINE void resize_queue(struct queue *resized)
{
    resized->length = seconds_up() % ITEM_FETCHED;
}

NOINLINE void check_queue(const struct queue *checked)
{
    if (!checked)
        return;
    if (checked->length > ITEM_FETCHED)
        puts("the queue is long");
}

/* Correct, though only the source can show it. */
NOINLINE void announce(void)
{
    PUBLISH(generation, seconds_up());
}

static void *work(void *number)
{
    unsigned seed = (uintptr_t)number;
    for (;; usleep(250 + rand_r(&seed) % 500)) {
        announce();
        if (!racy)
            pthread_mutex_lock(&lock);
        if (number) {
            touch_item(item);
            check_queue(queue);
        } else {
            tick_clock();
            resize_queue(queue);
        }
        if (!racy)
            pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    racy = argc > 1 && strcmp(argv[1], "racy") == 0;
    item = (struct item *)calloc(1, sizeof(*item));
    queue = (struct queue *)calloc(1, sizeof(*queue));
    alarm(LIFETIME_SECONDS);
    pthread_t thread;
    for (uintptr_t number = 1; number < 3; number++)
        pthread_create(&thread, NULL, work, (void *)number);
    puts("ready");
    fflush(stdout);
    return work(NULL) != NULL;
}
