#include "probe/realtime.h"

#include <sched.h>
#include <signal.h>

#define STACK_BYTES (128 * 1024)

bool realtime_thread_start(pthread_t *thread, enum priority priority, void *(*run)(void *),
                           void *context)
{
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setsigmask_np(&attributes, &all);
    bool started = pthread_create(thread, &attributes, run, context) == 0;
    pthread_attr_destroy(&attributes);
    if (started)
        pthread_setschedparam(*thread, priority ? SCHED_FIFO : SCHED_OTHER,
                              &(struct sched_param){.sched_priority = (int)priority});
    return started;
}

void realtime_mutex_init(pthread_mutex_t *mutex)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}
