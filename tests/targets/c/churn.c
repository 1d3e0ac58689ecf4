/* A thread for each request, hundreds a second, which all bump one counter without a lock. */
#include "target.h"

static long requests_served;

static void *serve_request(void *unused)
{
    pause_about(300 * MICROSECOND);
    requests_served++; /* race: write */
    pause_about(300 * MICROSECOND);
    return unused;
}

int main(void)
{
    target_init();
    announce_ready();
    for (; running(); pause_about(MILLISECOND)) {
        pthread_t threads[] = {spawn(serve_request, 0), spawn(serve_request, 0)};
        join_all(threads, ARRAY_SIZE(threads));
    }
    printf("served %ld\n", requests_served);
    return 0;
}
