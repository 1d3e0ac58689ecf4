/* done [racy|correct]: a worker finishes 50 jobs a second, and their owner polls a flag in each. */
#include <semaphore.h>

#include "target.h"

struct job {
    bool done;
    atomic_bool done_atomically;
};

static struct job *submitted;
static sem_t has_job;
static bool racy;

static NOINLINE void finish(struct job *job)
{
    job->done = true; /* race: write */
}

static NOINLINE void await(const struct job *job)
{
    while (!job->done) /* race: read */
        usleep(500);
}

static void *work(void *unused)
{
    for (;;) {
        while (sem_wait(&has_job) != 0)
            continue;
        if (!submitted)
            return unused;
        pause_about(20 * MILLISECOND);
        if (racy)
            finish(submitted);
        else
            atomic_store_explicit(&submitted->done_atomically, true, memory_order_release);
    }
}

int main(int argc, char **argv)
{
    racy = racy_variant(argc, argv);
    target_init();
    sem_init(&has_job, 0, 0);
    pthread_t worker = spawn(work, 0);
    announce_ready();
    while (running()) {
        struct job *job = submitted = calloc(1, sizeof(*job));
        require(job, "out of memory");
        sem_post(&has_job);
        if (racy)
            await(job);
        while (!racy && !job->done_atomically)
            usleep(500);
        free(job);
    }
    submitted = NULL;
    sem_post(&has_job);
    join_all(&worker, 1);
    return 0;
}
