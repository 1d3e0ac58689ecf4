#include "proc/sweep.h"

#include <dirent.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/util.h"
#include "proc/affinity.h"
#include "proc/procfs.h"

/* A uprobe link's close removes its probes at once, and then sleeps for a tenth of a second. */
#define MAX_CLOSERS 256
#define CLOSER_STACK_SIZE (128 * 1024)

struct batch {
    VEC(int) fds;
    atomic_size_t next;
};

static void *close_some(void *argument)
{
    struct batch *batch = argument;
    for (size_t i; (i = batch->next++) < batch->fds.count;)
        close(batch->fds.items[i]);
    return NULL;
}

static void close_batch(struct batch *batch)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, CLOSER_STACK_SIZE);
    pthread_t closers[MAX_CLOSERS];
    size_t count = 0;
    while (count < MAX_CLOSERS && batch->next < batch->fds.count &&
           pthread_create(&closers[count], &small, close_some, batch) == 0)
        count++;
    pthread_attr_destroy(&small);

    close_some(batch);
    while (count > 0)
        pthread_join(closers[--count], NULL);
    vec_free(&batch->fds);
}

void sweep_descriptors(void)
{
    DIR *directory = opendir("/proc/self/fd");
    if (!directory)
        return;
    struct batch events = {0}, others = {0}, claims = {0};
    for (const struct dirent *entry; (entry = readdir(directory));) {
        AUTO_FREE char *kind = procfs_link(dirfd(directory), entry->d_name);
        int fd = strtol(entry->d_name, NULL, 10);
        if (!kind || fd == dirfd(directory))
            continue;
        if (strcmp(kind, "anon_inode:[perf_event]") == 0) {
            /* A BPF link may keep the event alive past its close. */
            ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
            vec_push(&events.fds, fd);
        } else if (strstr(kind, "[pidfd]")) {
            vec_push(&claims.fds, fd); /* the next racewatch must not find our probes */
        } else {
            vec_push(&others.fds, fd);
        }
    }
    closedir(directory);
    /* The kernel removes one probe at a time. Closers that cannot preempt each other take turns. */
    affinity_pin(sched_getcpu());
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    close_batch(&events);
    close_batch(&others);
    close_batch(&claims);
}
