/*
 * queued [racy|correct]: a writer and a reader share a CPU, so neither can run while the other is
 * held. The main thread may run anywhere, which keeps racewatch from parking for want of a CPU.
 */
#include "target.h"

static bool racy;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
long jobs[2]; /* not static, so that the compiler knows nothing of their values */
long *current_job = jobs;

static NOINLINE void take_job(long **current)
{
    *current = &jobs[1]; /* race: write */
}

static NOINLINE void check_job(long **current)
{
    require(**current == 0, "a job has changed"); /* race: read */
}

/* In a burst, a thread comes to its access again with the registers that it had. */
static void *repeat(void *argument)
{
    void (*step)(long **) = argument;
    pin_to(0);
    for (; running(); pause_about(500 * MICROSECOND)) {
        for (int i = 0; i < (racy ? 1 : 8); i++) {
            if (!racy)
                pthread_mutex_lock(&lock);
            step(&current_job);
            if (!racy)
                pthread_mutex_unlock(&lock);
        }
    }
    return NULL;
}

static void *take_one_job(void *unused)
{
    take_job(&current_job);
    return unused;
}

/* Each of these gets the kernel stack that the last one had. */
static void *start_successors(void *unused)
{
    for (; running(); pause_about(MILLISECOND)) {
        pthread_mutex_lock(&lock);
        for (int i = 0; i < 3; i++)
            pthread_join(spawn(take_one_job, 0), NULL);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(int argc, char **argv)
{
    racy = racy_variant(argc, argv);
    target_init();
    pthread_t threads[] = {spawn(repeat, (uintptr_t)take_job), spawn(repeat, (uintptr_t)check_job)};
    announce_ready();
    if (!racy)
        start_successors(NULL);
    join_all(threads, ARRAY_SIZE(threads));
    return 0;
}
