/* relaxed: two threads store to atomics that only their types give away. There is no race. */
#include "target.h"

struct conn {
    int fd;
    atomic_long last_seen;
};

atomic_long beats[4];

static NOINLINE void note(struct conn *conn, long now)
{
    atomic_store_explicit(&conn->last_seen, now, memory_order_relaxed);
}

static NOINLINE void beat(int slot, long now)
{
    atomic_store_explicit(&beats[slot], now, memory_order_relaxed);
}

static void *serve(void *argument)
{
    struct conn *conn = argument;
    while (running()) {
        note(conn, clock_now());
        beat(conn->fd, clock_now());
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
