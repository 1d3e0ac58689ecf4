/* peek [racy|correct]: workers keep moving a pointer under a lock; a monitor follows it. */
#include "target.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
long jobs[8]; /* not static, so that the compiler knows nothing of their values */
static long *current_job = jobs;

static NOINLINE void take_job(size_t turn)
{
    current_job = &jobs[turn % 8]; /* race: write */
}

static NOINLINE long peek_at_job(void)
{
    return *current_job; /* race: read */
}

static void *work(void *unused)
{
    for (size_t turn = 0; running(); pause_about(500 * MICROSECOND)) {
        pthread_mutex_lock(&lock);
        take_job(turn++);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(int argc, char **argv)
{
    bool racy = racy_variant(argc, argv);
    target_init();
    pthread_t threads[] = {spawn(work, 0), spawn(work, 0)};
    announce_ready();
    for (; running(); pause_about(SECOND)) {
        if (!racy)
            pthread_mutex_lock(&lock);
        require(peek_at_job() == 0, "a job has changed");
        if (!racy)
            pthread_mutex_unlock(&lock);
    }
    join_all(threads, ARRAY_SIZE(threads));
    return 0;
}
