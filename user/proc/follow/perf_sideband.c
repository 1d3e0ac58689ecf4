#include "proc/follow/perf_sideband.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "proc/follow/perf_ring.h"

#define RING_SIZE PAGE_SIZE
#define MAPPED_SIZE (PAGE_SIZE + RING_SIZE)

/* As much of a record as we look at. */
struct record {
    struct perf_event_header header;
    uint32_t pid, tid; /* from here on, of a PERF_RECORD_MMAP */
    uint64_t address, size, file_offset;
    char name[2];
};

void perf_sideband_open(struct perf_sideband *sideband, pid_t tid)
{
    /* Not `inherit`: an inherited event cannot have a ring. */
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .task = 1,
        .mmap = 1,
        .comm = 1,
        .comm_exec = 1,
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    int fd = syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return;
    void *ring = mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        close(fd);
        return;
    }
    *sideband = (struct perf_sideband){.fd = fd, .ring = ring};
}

void perf_sideband_close(struct perf_sideband *sideband)
{
    if (!sideband->ring)
        return;
    munmap(sideband->ring, MAPPED_SIZE);
    close(sideband->fd);
    sideband->ring = NULL;
}

static void note(const struct record *record, struct sideband_news *news)
{
    if (record->header.type == PERF_RECORD_MMAP) /* a JIT's memory is named "//anon" */
        news->code_mapped |= record->name[0] == '/' && record->name[1] != '/';
    else if (record->header.type == PERF_RECORD_COMM)
        news->execed |= (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
}

static bool has_hung_up(const struct perf_sideband *sideband)
{
    return poll(&(struct pollfd){.fd = sideband->fd}, 1, 0) > 0;
}

struct sideband_news perf_sideband_read(struct perf_sideband *sideband)
{
    struct sideband_news news = {0};
    struct perf_event_mmap_page *ring = sideband->ring;
    if (!ring)
        return news;
    bool ended = has_hung_up(sideband); /* first, as this poll takes the wake-up from the next */
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t position = ring->data_tail; position < head;) {
        struct record record;
        perf_ring_copy(ring, position, &record, sizeof(record));
        note(&record, &news);
        position += record.header.size;
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
    if (ended)
        perf_sideband_close(sideband);
    return news;
}
