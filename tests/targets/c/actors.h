/* Runs the two sides of a shape, each at its own rate, and under one lock in the correct twin. */
#pragma once

#include "target.h"

struct actor {
    void (*step)(void);
    int64_t period_ns;
};

struct shape {
    const char *name;
    struct actor actors[2];
};

static bool is_racy;

static void *act(void *argument)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const struct actor *actor = argument;
    while (running()) {
        pause_about(actor->period_ns);
        if (!is_racy)
            pthread_mutex_lock(&lock);
        actor->step();
        if (!is_racy)
            pthread_mutex_unlock(&lock);
    }
    return NULL;
}

/* The arguments are `racy` or `correct`, and the shape's name. */
static int run_shape(const struct shape *shapes, size_t count, int argc, char **argv)
{
    is_racy = racy_variant(argc, argv);
    for (size_t i = 0; argc == 3 && i < count; i++) {
        if (strcmp(argv[2], shapes[i].name) != 0)
            continue;
        pthread_t threads[] = {spawn(act, (uintptr_t)&shapes[i].actors[0]),
                               spawn(act, (uintptr_t)&shapes[i].actors[1])};
        announce_ready();
        join_all(threads, ARRAY_SIZE(threads));
        return 0;
    }
    errx(2, "no such shape");
}
