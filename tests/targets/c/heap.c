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
    run_pair(serve, (uintptr_t)conn);
    free(conn);
    return 0;
}
