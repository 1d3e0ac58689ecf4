/* Two threads keep taking a lock, under which a third makes a store a few times a second. */
#include "target.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile long checkpoints;

static void *serve(void *unused)
{
    for (; running(); pause_about(100 * MICROSECOND)) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void *checkpoint(void *unused)
{
    for (; running(); pause_about(500 * MILLISECOND)) {
        pthread_mutex_lock(&lock);
        checkpoints++;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

int main(void)
{
    target_init();
    pthread_t threads[] = {spawn(serve, 0), spawn(serve, 0), spawn(checkpoint, 0)};
    announce_ready();
    join_all(threads, ARRAY_SIZE(threads));
    return 0;
}
