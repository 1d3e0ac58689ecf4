/*
 * Threads that the target waits for. They run ahead of it, since it is slowed until they are done,
 * and each does well under a millisecond of work at a time. Where real-time scheduling is not
 * allowed they run as ordinary threads, and more holds end before they are armed.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>

enum priority {
    PRIORITY_NONE,
    PRIORITY_PATCHING, /* attaching and closing: the target's mmap lock is taken meanwhile */
    PRIORITY_ARMING,
};

/* Returns false if no thread could be started. It has a small stack, and takes no signals. */
bool realtime_thread_start(pthread_t *thread, enum priority priority, void *(*run)(void *),
                           void *context);

/* A mutex whose holder borrows the priority of those who wait for it. */
void realtime_mutex_init(pthread_mutex_t *mutex);

static inline void cleanup_unlock(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex to the end of the block. */
#define LOCK(mutex)                                                                     \
    __attribute__((cleanup(cleanup_unlock), unused)) pthread_mutex_t *locked = (mutex); \
    pthread_mutex_lock(locked)
