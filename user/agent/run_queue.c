#include "agent/run_queue.h"

#include "base/clock.h"
#include "base/util.h"

#define FIRST_BACKOFF (10 * SECOND)
#define LONGEST_BACKOFF (3600 * SECOND)
#define PLACE_KEPT_FOR (3600 * SECOND)

struct workload {
    char *name;
    uint64_t ticket;
    int64_t seen_ns;
};

struct member {
    struct process_id process;
    struct workload *workload;
    uint64_t ticket;
    int64_t seen_ns, backoff_ns, not_before_ns;
    bool has_turn;
};

static struct workload *workload_named(struct run_queue *queue, const char *name)
{
    vec_for_each (workload, &queue->workloads) {
        if (strcmp((*workload)->name, name) == 0)
            return *workload;
    }
    struct workload *workload = xcalloc(1, sizeof(*workload));
    *workload = (struct workload){.name = xstrdup(name), .ticket = ++queue->tickets};
    vec_push(&queue->workloads, workload);
    return workload;
}

static void workload_free(struct workload *workload)
{
    free(workload->name);
    free(workload);
}

static struct member *find_member(const struct run_queue *queue, struct process_id process)
{
    vec_for_each (member, &queue->members) {
        if (member->process.pid == process.pid &&
            member->process.start_ticks == process.start_ticks)
            return member;
    }
    return NULL;
}

void run_queue_offer(struct run_queue *queue, const char *workload, struct process_id process,
                     int64_t now_ns)
{
    struct member *member = find_member(queue, process);
    if (!member) {
        vec_push(&queue->members, (struct member){.process = process, .ticket = ++queue->tickets});
        member = vec_last(&queue->members);
    }
    member->workload = workload_named(queue, workload);
    member->seen_ns = member->workload->seen_ns = now_ns;
}

void run_queue_drop_absent(struct run_queue *queue, int64_t now_ns)
{
    /* One with a turn stays, so that it cannot come back and get a second. */
    for (size_t i = queue->members.count; i--;) {
        struct member *member = &queue->members.items[i];
        if (member->has_turn)
            member->workload->seen_ns = now_ns;
        else if (member->seen_ns != now_ns)
            vec_swap_remove(&queue->members, i);
    }
    for (size_t i = queue->workloads.count; i--;) {
        if (now_ns - queue->workloads.items[i]->seen_ns > PLACE_KEPT_FOR) {
            workload_free(queue->workloads.items[i]);
            vec_swap_remove(&queue->workloads, i);
        }
    }
}

static bool comes_before(const struct member *a, const struct member *b)
{
    return a->workload == b->workload ? a->ticket < b->ticket
                                      : a->workload->ticket < b->workload->ticket;
}

bool run_queue_begin_turn(struct run_queue *queue, int64_t now_ns, struct process_id *process)
{
    struct member *next = NULL;
    vec_for_each (member, &queue->members) {
        if (!member->has_turn && member->not_before_ns <= now_ns &&
            (!next || comes_before(member, next)))
            next = member;
    }
    if (!next)
        return false;
    next->has_turn = true;
    next->ticket = next->workload->ticket = ++queue->tickets;
    *process = next->process;
    return true;
}

void run_queue_end_turn(struct run_queue *queue, struct process_id process, bool went_well,
                        int64_t now_ns)
{
    struct member *member = find_member(queue, process);
    member->has_turn = false;
    member->backoff_ns =
        went_well ? 0 : CLAMP(2 * member->backoff_ns, FIRST_BACKOFF, LONGEST_BACKOFF);
    member->not_before_ns = now_ns + member->backoff_ns;
}

void run_queue_free(struct run_queue *queue)
{
    vec_for_each (workload, &queue->workloads)
        workload_free(*workload);
    vec_free(&queue->workloads);
    vec_free(&queue->members);
}
