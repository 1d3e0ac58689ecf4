#include "probe/ring.h"

#include <poll.h>
#include <stdlib.h>

#include <bpf/libbpf.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"

#define WRITER_PAUSE (50 * MICROSECOND)

struct ring {
    struct ring_buffer *buffer;
    int map;
    ring_handler *handler;
    void *context;
};

static int deliver(void *context, void *record, size_t size)
{
    const struct ring *ring = context;
    if (ring->handler && size)
        ring->handler(ring->context, record);
    return 0;
}

struct error *ring_open(int map, ring_handler *handler, void *context, struct ring **opened)
{
    struct ring *ring = xcalloc(1, sizeof(*ring));
    *ring = (struct ring){ring_buffer__new(map, deliver, ring, NULL), map, handler, context};
    if (!ring->buffer) {
        free(ring);
        return error_from_errno("cannot map a BPF ring buffer");
    }
    *opened = ring;
    return NULL;
}

void ring_close(struct ring *ring)
{
    if (ring)
        ring_buffer__free(ring->buffer);
    free(ring);
}

void ring_drain(struct ring *ring)
{
    ring_buffer__consume(ring->buffer);
}

/*
 * A ring is readable from the moment that a record is reserved. Its writer may have been preempted
 * there, even by this thread, and cannot change CPU: a real-time reader that went straight back to
 * poll() would keep it from ever finishing.
 */
void ring_answer(struct ring *ring)
{
    if (ring_buffer__consume(ring->buffer) == 0)
        clock_sleep(WRITER_PAUSE);
}

/* Not ring_buffer__poll(), whose timeout is in whole milliseconds. */
void ring_wait(struct ring *ring, int stop_fd, int64_t timeout_ns)
{
    struct pollfd fds[] = {{.fd = ring->map, .events = POLLIN}, {.fd = stop_fd, .events = POLLIN}};
    struct timespec timeout = clock_timespec(timeout_ns);
    ppoll(fds, ARRAY_SIZE(fds), timeout_ns < 0 ? NULL : &timeout, NULL);
    if (fds[0].revents)
        ring_answer(ring);
}
