/* counter [racy|correct]: two threads bump a statistics counter just after, or before, an unlock.
 */
#include "target.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static long next_request;
static long requests_served;

static NOINLINE void count_request(void)
{
    requests_served++; /* race: write */
}

static void *serve(void *racy)
{
    while (running()) {
        pthread_mutex_lock(&queue_lock);
        next_request++;
        if (!racy)
            count_request();
        pthread_mutex_unlock(&queue_lock);
        if (racy)
            count_request(); /* race: call */
        pause_about(500 * MICROSECOND);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    bool racy = racy_variant(argc, argv);
    target_init();
    pthread_t threads[] = {spawn(serve, racy), spawn(serve, racy)};
    announce_ready();
    join_all(threads, ARRAY_SIZE(threads));
    require(racy || requests_served == next_request, "counted %ld of %ld requests", requests_served,
            next_request);
    return 0;
}
