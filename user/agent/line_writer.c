#include "agent/line_writer.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/util.h"

#define BACKLOG 256

struct outlet {
    int fd;
    bool mid_line; /* a write failed there */
    pthread_t thread;
    atomic_uint_fast64_t lost;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    char *lines[BACKLOG];
    uint64_t put, done;
    bool closing;
};

static bool write_text(struct outlet *outlet, const char *text)
{
    for (size_t left = strlen(text); left;) {
        ssize_t written = write(outlet->fd, text, left);
        if (written > 0) {
            text += written;
            left -= written;
            outlet->mid_line = left != 0;
        } else if (errno == EAGAIN || errno == EINTR) {
            poll(&(struct pollfd){.fd = outlet->fd, .events = POLLOUT}, 1, -1);
        } else {
            return false;
        }
    }
    return true;
}

static void *write_lines(void *context)
{
    struct outlet *outlet = context;
    pthread_mutex_lock(&outlet->lock);
    while (!outlet->closing) {
        if (outlet->done == outlet->put) {
            pthread_cond_wait(&outlet->changed, &outlet->lock);
            continue;
        }
        AUTO_FREE char *line = outlet->lines[outlet->done % BACKLOG];
        pthread_mutex_unlock(&outlet->lock);
        if ((outlet->mid_line && !write_text(outlet, "\n")) || !write_text(outlet, line))
            outlet->lost++;
        pthread_mutex_lock(&outlet->lock);
        outlet->done++;
        pthread_cond_broadcast(&outlet->changed);
    }
    pthread_mutex_unlock(&outlet->lock);
    return NULL;
}

struct error *outlet_open(int fd, struct outlet **opened)
{
    struct outlet *outlet = xcalloc(1, sizeof(*outlet));
    outlet->fd = fd;
    pthread_mutex_init(&outlet->lock, NULL);
    pthread_cond_init(&outlet->changed, NULL);
    if (pthread_create(&outlet->thread, NULL, write_lines, outlet)) {
        free(outlet);
        return error_new("cannot start a thread; raise the limit on processes");
    }
    *opened = outlet;
    return NULL;
}

void outlet_close(struct outlet *outlet)
{
    /* A thread that is stuck in write() ends with the process. */
    if (!outlet || !outlet_drain(outlet, SECOND))
        return;
    pthread_mutex_lock(&outlet->lock);
    outlet->closing = true;
    pthread_cond_broadcast(&outlet->changed);
    pthread_mutex_unlock(&outlet->lock);
    pthread_join(outlet->thread, NULL);
    free(outlet);
}

void outlet_put(struct outlet *outlet, char *line)
{
    pthread_mutex_lock(&outlet->lock);
    if (outlet->put - outlet->done < BACKLOG) {
        outlet->lines[outlet->put++ % BACKLOG] = line;
        pthread_cond_broadcast(&outlet->changed);
    } else {
        outlet->lost++;
        free(line);
    }
    pthread_mutex_unlock(&outlet->lock);
}

bool outlet_drain(struct outlet *outlet, int64_t patience_ns)
{
    struct timespec deadline = clock_timespec(clock_now() + patience_ns);
    pthread_mutex_lock(&outlet->lock);
    while (outlet->done != outlet->put &&
           !pthread_cond_clockwait(&outlet->changed, &outlet->lock, CLOCK_MONOTONIC, &deadline))
        continue;
    bool drained = outlet->done == outlet->put;
    pthread_mutex_unlock(&outlet->lock);
    return drained;
}

uint64_t outlet_lost(struct outlet *outlet)
{
    return outlet->lost;
}
