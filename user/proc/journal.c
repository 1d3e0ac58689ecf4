#include "proc/journal.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "base/util.h"

#define RING_SIZE PAGE_SIZE
#define MAPPED_SIZE (PAGE_SIZE + RING_SIZE)
/* Room for any record but that of a file with a very long path. */
#define ROOM_FOR_A_RECORD 512

/* As much of a record as we look at. */
struct record {
    struct perf_event_header header;
    union {
        struct {
            uint32_t pid, parent_pid, tid, parent_tid;
        } fork;
        struct {
            uint32_t pid, tid;
            uint64_t address, size, file_offset;
            char name[2];
        } mmap;
    };
};

bool journal_open(struct journal *journal, pid_t tid)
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
        return false;
    void *ring = mmap(NULL, MAPPED_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        close(fd);
        return false;
    }
    *journal = (struct journal){.tid = tid, .fd = fd, .ring = ring};
    return true;
}

void journal_close(const struct journal *journal)
{
    munmap(journal->ring, MAPPED_SIZE);
    close(journal->fd);
}

static struct record record_at(const struct journal *journal, uint64_t position)
{
    const char *data = (const char *)journal->ring + PAGE_SIZE;
    struct record record;
    size_t offset = position % RING_SIZE, before_wrap = MIN(sizeof(record), RING_SIZE - offset);
    memcpy(&record, data + offset, before_wrap);
    memcpy((char *)&record + before_wrap, data, sizeof(record) - before_wrap);
    return record;
}

static void note(const struct record *record, struct news *news)
{
    switch (record->header.type) {
    case PERF_RECORD_FORK:
        if (record->fork.pid == record->fork.parent_pid)
            vec_push(&news->threads, record->fork.tid);
        else
            vec_push(&news->children, record->fork.pid);
        break;
    case PERF_RECORD_MMAP: /* a JIT's memory is named "//anon" */
        news->code_mapped |= record->mmap.name[0] == '/' && record->mmap.name[1] != '/';
        break;
    case PERF_RECORD_COMM:
        news->execed |= (record->header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
        break;
    case PERF_RECORD_LOST:
        news->lost = true;
        break;
    default:
        break;
    }
}

void journal_read(const struct journal *journal, struct news *news)
{
    struct perf_event_mmap_page *ring = journal->ring;
    uint64_t tail = ring->data_tail, head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    if (tail == head)
        return;
    for (uint64_t position = tail; position < head;) {
        struct record record = record_at(journal, position);
        note(&record, news);
        position += record.header.size;
    }
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_SEQ_CST);

    /* The kernel owns up to a loss only with its next record, which may never come. */
    uint64_t fullest = __atomic_load_n(&ring->data_head, __ATOMIC_SEQ_CST) - tail;
    news->lost |= fullest > RING_SIZE - ROOM_FOR_A_RECORD;
}
