/* heap: two threads count hits in one connection on the heap, without a lock. */
#include "target.h"

struct conn {
    int fd;
    struct {
        long misses, hits;
    } stats;
};

static NOINLINE void count_hit(struct conn *conn)
{
    conn->stats.hits++; /* race: write */
}

static void *serve(void *conn)
{
    while (running()) {
        count_hit(conn);
        pause_about(500 * MICROSECOND);
    }
    return NULL;
}

int main(void)
{
    target_init();
    struct conn *conn = calloc(1, sizeof(*conn));
    pthread_t threads[] = {spawn(serve, (uintptr_t)conn), spawn(serve, (uintptr_t)conn)};
    announce_ready();
    join_all(threads, ARRAY_SIZE(threads));
    free(conn);
    return 0;
}
