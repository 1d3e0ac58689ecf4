/*
 * The library brings in curl and TLS, so it is loaded only on request. A fetch gets a thread of its
 * own, because none of the library's timeouts covers every wait, such as that for a name server.
 */
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

/* Well under the time after which the sampler's main loop counts as hung. */
static int64_t time_left_ns = 10 * SECOND;

struct client;

static struct {
    struct client *(*begin)(void);
    int (*find_debuginfo)(struct client *, const char *build_id, int size, char **path);
    void (*set_progressfn)(struct client *, int (*should_stop)(struct client *, long, long));
    void (*end)(struct client *);
} library;

struct fetch {
    char *build_id;
    int64_t deadline_ns;
    int fd;
};

static _Thread_local const struct fetch *own_fetch;

static bool load_library(void)
{
    void *handle = dlopen("libdebuginfod.so.1", RTLD_NOW);
    if (!handle)
        return false;
    library.begin = dlsym(handle, "debuginfod_begin");
    library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
    library.set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
    library.end = dlsym(handle, "debuginfod_end");
    return library.begin && library.find_debuginfo && library.set_progressfn && library.end;
}

static int is_overdue(struct client *client, long done, long total)
{
    (void)client, (void)done, (void)total;
    return clock_now() > own_fetch->deadline_ns;
}

static void *run_fetch(void *argument)
{
    struct fetch *fetch = argument;
    own_fetch = fetch;
    struct client *client = library.begin();
    if (client) {
        library.set_progressfn(client, is_overdue);
        fetch->fd = library.find_debuginfo(client, fetch->build_id, 0 /* in hex */, NULL);
        library.end(client);
    }
    return NULL;
}

int debuginfod_fetch(const char *build_id)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers || time_left_ns <= 0 || !load_library())
        return -1;

    struct fetch *fetch = xcalloc(1, sizeof(*fetch));
    *fetch = (struct fetch){xstrdup(build_id), clock_now() + time_left_ns, -1};
    struct timespec deadline = clock_timespec(fetch->deadline_ns);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_fetch, fetch) == 0 &&
        pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) != 0) {
        pthread_detach(thread); /* it keeps `fetch`, and is the last of its kind */
        time_left_ns = 0;
        return -1;
    }
    time_left_ns = fetch->deadline_ns - clock_now();
    int fd = fetch->fd;
    free(fetch->build_id);
    free(fetch);
    return fd < 0 ? -1 : fd;
}

void debuginfod_allow(int64_t ns)
{
    time_left_ns = ns;
}
