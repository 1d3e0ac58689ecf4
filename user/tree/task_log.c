#include "tree/task_log.h"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "proc/follow/perf_ring.h"

#define RING_SIZE (4 * PAGE_SIZE)

/* The start of a PERF_RECORD_FORK, or up to `pid`, of a PERF_RECORD_COMM. */
struct record {
    struct perf_event_header header;
    uint32_t pid, parent_pid;
};

bool task_log_open(struct task_log *log, pid_t pid, int cpu)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .inherit = 1,
        .exclude_kernel = 1,
        .task = 1,
        .comm = 1,
        .comm_exec = 1,
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    log->fd = (int)syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    if (log->fd < 0)
        return false;
    log->ring = mmap(NULL, PAGE_SIZE + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, log->fd, 0);
    return log->ring != MAP_FAILED;
}

static struct record take_record(struct perf_event_mmap_page *ring)
{
    struct record record;
    perf_ring_copy(ring, ring->data_tail, &record, sizeof(record));
    __atomic_store_n(&ring->data_tail, ring->data_tail + record.header.size, __ATOMIC_RELEASE);
    return record;
}

bool task_log_take(struct task_log *log, struct task_entry *entry)
{
    if (log->ring->data_tail == __atomic_load_n(&log->ring->data_head, __ATOMIC_ACQUIRE))
        return false;
    struct record record = take_record(log->ring);
    *entry = (struct task_entry){.kind = TASK_OTHER, .pid = (pid_t)record.pid};
    if (record.header.type == PERF_RECORD_FORK)
        entry->kind = record.pid == record.parent_pid ? TASK_STARTED_THREAD : TASK_BEGAN;
    else if (record.header.type == PERF_RECORD_LOST)
        entry->kind = TASK_LOST;
    else if (record.header.type == PERF_RECORD_COMM &&
             (record.header.misc & PERF_RECORD_MISC_COMM_EXEC))
        entry->kind = TASK_BEGAN;
    return true;
}

int64_t task_log_cpu_ns(const struct task_log *log)
{
    int64_t cpu_ns = 0;
    return read(log->fd, &cpu_ns, sizeof(cpu_ns)) == sizeof(cpu_ns) ? cpu_ns : 0;
}

void task_log_pause(const struct task_log *log, bool is_paused)
{
    ioctl(log->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, is_paused);
}
