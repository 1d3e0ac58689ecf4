#include "probe/clone_log.h"

#include <asm/perf_regs.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <time.h>

#include "base/util.h"
#include "probe/perf_event.h"

/* The registers of a sample, in the order that it has them. */
static const uint8_t sampled[] = {
    RW_AX, RW_BX, RW_CX,  RW_DX,  RW_SI,  RW_DI,  RW_BP,  RW_SP,  RW_IP,
    RW_R8, RW_R9, RW_R10, RW_R11, RW_R12, RW_R13, RW_R14, RW_R15,
};
#define SAMPLED_MASK (((2 << PERF_REG_X86_IP) - 1) | 0xff << PERF_REG_X86_R8)

struct fork_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

/* The stack follows, and then how much of it could be read. */
struct sample_record {
    struct perf_event_header header;
    uint64_t time_ns, abi;
    uint64_t registers[ARRAY_SIZE(sampled)];
    uint64_t stack_room;
};
#define SAMPLE_BYTES (sizeof(struct sample_record) + THREAD_START_STACK_BYTES + sizeof(uint64_t))

bool clone_log_open(struct clone_log *log, int tracepoint, pid_t tid, size_t size)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_TRACEPOINT,
        .config = tracepoint,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = SAMPLED_MASK,
        .sample_stack_user = THREAD_START_STACK_BYTES,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        /* The tracepoint's own id of the thread is wrong in a pid namespace; a fork record's is
           not. */
        .task = true,
    };
    int fd = perf_event_open_on(&attributes, tid, -1);
    if (fd < 0)
        return false;
    void *ring = mmap(NULL, PAGE_SIZE + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED) {
        close(fd);
        return false;
    }
    *log = (struct clone_log){.tid = tid, .fd = fd, .ring = ring, .size = size};
    return true;
}

void clone_log_close(const struct clone_log *log)
{
    munmap(log->ring, PAGE_SIZE + log->size);
    close(log->fd);
}

static void copy_out(const struct clone_log *log, uint64_t position, void *to, size_t size)
{
    const char *data = (const char *)log->ring + PAGE_SIZE;
    size_t offset = position % log->size, before_wrap = MIN(size, log->size - offset);
    memcpy(to, data + offset, before_wrap);
    memcpy((char *)to + before_wrap, data, size - before_wrap);
}

static void read_thread_start(const struct clone_log *log, uint64_t position,
                              struct thread_start *start)
{
    struct sample_record sample;
    uint64_t stack_size;
    copy_out(log, position, &sample, sizeof(sample));
    copy_out(log, position + sizeof(sample) + THREAD_START_STACK_BYTES, &stack_size,
             sizeof(stack_size));

    memset(start->registers, 0, sizeof(start->registers));
    start->tid = log->announced;
    start->time_ns = (int64_t)sample.time_ns;
    for (size_t i = 0; i < ARRAY_SIZE(sampled); i++)
        start->registers[sampled[i]] = sample.registers[i];
    start->stack_size = MIN(stack_size, THREAD_START_STACK_BYTES);
    copy_out(log, position + sizeof(sample), start->stack, start->stack_size);
}

/* A clone() writes a fork record and then a sample. If either is lost, a record between says so. */
bool clone_log_next(struct clone_log *log, struct thread_start *start)
{
    struct perf_event_mmap_page *ring = log->ring;
    uint64_t tail = ring->data_tail, head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    bool found = false;
    while (!found && tail < head) {
        struct fork_record record;
        copy_out(log, tail, &record, sizeof(record));
        found = log->announced && record.header.type == PERF_RECORD_SAMPLE &&
                record.header.size == SAMPLE_BYTES;
        if (found)
            read_thread_start(log, tail, start);
        bool is_thread = record.header.type == PERF_RECORD_FORK && record.pid == record.parent_pid;
        log->announced = is_thread ? (pid_t)record.tid : 0;
        tail += record.header.size;
    }
    __atomic_store_n(&ring->data_tail, tail, __ATOMIC_RELEASE);
    return found;
}
