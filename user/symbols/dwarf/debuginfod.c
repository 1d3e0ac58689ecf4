/*
 * The library brings in curl and TLS, so it is loaded only on request. A fetch gets a thread of its
 * own, because none of the library's timeouts covers every wait, such as that for a name server.
 */
#include "symbols/dwarf/debuginfod.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/intern.h"

/* Well under the time after which the sampler's main loop counts as hung. */
static int64_t time_left_ns = 10 * SECOND;

struct client;

static struct {
    struct client *(*begin)(void);
    int (*find_debuginfo)(struct client *, const char *build_id, int size, char **path);
    void (*set_progressfn)(struct client *, int (*should_stop)(struct client *, long, long));
    void (*end)(struct client *);
} library;

/* One at a time: a fetch that is abandoned has used up the time for all. */
static struct {
    const char *build_id;
    int64_t deadline_ns;
    int fd;
} fetch;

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
    return clock_now() > fetch.deadline_ns;
}

static void *run_fetch(void *unused)
{
    (void)unused;
    struct client *client = library.begin();
    if (client) {
        library.set_progressfn(client, is_overdue);
        fetch.fd = library.find_debuginfo(client, fetch.build_id, 0 /* in hex */, NULL);
        library.end(client);
    }
    return NULL;
}

int debuginfod_fetch(const char *build_id)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers || time_left_ns <= 0 || !load_library())
        return -1;

    fetch.build_id = intern(build_id);
    fetch.deadline_ns = clock_now() + time_left_ns;
    fetch.fd = -1;
    struct timespec deadline = clock_timespec(fetch.deadline_ns);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_fetch, NULL) == 0 &&
        pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) != 0) {
        pthread_detach(thread);
        time_left_ns = 0;
        return -1;
    }
    time_left_ns = fetch.deadline_ns - clock_now();
    return fetch.fd < 0 ? -1 : fetch.fd;
}

void debuginfod_allow(int64_t ns)
{
    time_left_ns = ns;
}
