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

struct line_writer {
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

static bool write_text(struct line_writer *writer, const char *text)
{
    for (size_t left = strlen(text); left;) {
        ssize_t written = write(writer->fd, text, left);
        if (written > 0) {
            text += written;
            left -= written;
            writer->mid_line = left != 0;
        } else if (errno == EAGAIN || errno == EINTR) {
            poll(&(struct pollfd){.fd = writer->fd, .events = POLLOUT}, 1, -1);
        } else {
            return false;
        }
    }
    return true;
}

static void *write_lines(void *context)
{
    struct line_writer *writer = context;
    pthread_mutex_lock(&writer->lock);
    while (!writer->closing) {
        if (writer->done == writer->put) {
            pthread_cond_wait(&writer->changed, &writer->lock);
            continue;
        }
        AUTO_FREE char *line = writer->lines[writer->done % BACKLOG];
        pthread_mutex_unlock(&writer->lock);
        if ((writer->mid_line && !write_text(writer, "\n")) || !write_text(writer, line))
            writer->lost++;
        pthread_mutex_lock(&writer->lock);
        writer->done++;
        pthread_cond_broadcast(&writer->changed);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

struct error *line_writer_open(int fd, struct line_writer **opened)
{
    struct line_writer *writer = xcalloc(1, sizeof(*writer));
    writer->fd = fd;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->changed, NULL);
    if (pthread_create(&writer->thread, NULL, write_lines, writer)) {
        free(writer);
        return error_new("cannot start a thread; raise the limit on processes");
    }
    *opened = writer;
    return NULL;
}

void line_writer_close(struct line_writer *writer)
{
    /* A thread that is stuck in write() ends with the process. */
    if (!writer || !line_writer_drain(writer, SECOND))
        return;
    pthread_mutex_lock(&writer->lock);
    writer->closing = true;
    pthread_cond_broadcast(&writer->changed);
    pthread_mutex_unlock(&writer->lock);
    pthread_join(writer->thread, NULL);
    free(writer);
}

void line_writer_put(struct line_writer *writer, char *line)
{
    pthread_mutex_lock(&writer->lock);
    if (writer->put - writer->done < BACKLOG) {
        writer->lines[writer->put++ % BACKLOG] = line;
        pthread_cond_broadcast(&writer->changed);
    } else {
        writer->lost++;
        free(line);
    }
    pthread_mutex_unlock(&writer->lock);
}

bool line_writer_drain(struct line_writer *writer, int64_t patience_ns)
{
    struct timespec deadline = clock_timespec(clock_now() + patience_ns);
    pthread_mutex_lock(&writer->lock);
    while (writer->done != writer->put &&
           !pthread_cond_clockwait(&writer->changed, &writer->lock, CLOCK_MONOTONIC, &deadline))
        continue;
    bool drained = writer->done == writer->put;
    pthread_mutex_unlock(&writer->lock);
    return drained;
}

uint64_t line_writer_lost(struct line_writer *writer)
{
    return writer->lost;
}
