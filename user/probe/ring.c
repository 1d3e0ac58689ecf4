#include "probe/ring.h"

#include <poll.h>
#include <stdlib.h>

#include <bpf/libbpf.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"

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

/* Not ring_buffer__poll(), whose timeout is in whole milliseconds. */
void ring_wait(struct ring *ring, int stop_fd, int64_t timeout_ns)
{
    struct pollfd fds[] = {{.fd = ring->map, .events = POLLIN}, {.fd = stop_fd, .events = POLLIN}};
    struct timespec timeout = clock_timespec(timeout_ns);
    ppoll(fds, ARRAY_SIZE(fds), timeout_ns < 0 ? NULL : &timeout, NULL);
    ring_drain(ring);
}
