/*
 * Each new id is asked about twice, since a thread has its id for a moment before it can be found.
 * Ended threads are sought from the youngest up, until the kernel's count is met. Whatever slips
 * through both is put right by an audit, which lists them all, and is the rarer the longer it
 * takes.
 */
#include "proc/follow/thread_tracker.h"

#include "base/clock.h"
#include "base/util.h"

#define YOUNG_THREADS 32 /* asked about even if the count is met: newcomers may be making it up */
#define SHORTEST_AUDIT_GAP SECOND
#define AUDIT_GAP_PER_COST 2000

void headcount_init(struct headcount *headcount, const struct process *process, pid_t last_id)
{
    *headcount = (struct headcount){
        .process = process,
        .members = xcalloc(PIDS_MOST / 8 + 1, 1),
        .recent = {last_id, last_id},
    };
}

void headcount_free(struct headcount *headcount)
{
    vec_free(&headcount->threads);
    free(headcount->members);
}

static bool is_member(const struct headcount *headcount, pid_t tid)
{
    return headcount->members[tid / 8] & 1 << tid % 8;
}

static void admit(struct headcount *headcount, pid_t tid, change_vec *changes)
{
    if (is_member(headcount, tid) || headcount->threads.count == PROCESS_MOST_THREADS ||
        !pid_is_thread_of(process_pid(headcount->process), tid))
        return;
    headcount->members[tid / 8] |= 1 << tid % 8;
    vec_push(&headcount->threads, tid);
    vec_push(changes, (struct change){CHANGE_THREAD_STARTED, tid});
}

static void dismiss(struct headcount *headcount, pid_t tid, change_vec *changes)
{
    headcount->members[tid / 8] &= ~(1 << tid % 8);
    vec_push(changes, (struct change){CHANGE_THREAD_ENDED, tid});
}

static void admit_range(struct headcount *headcount, struct pid_range range, change_vec *changes)
{
    tid_vec ids = {0};
    if (!pid_range_spell_out(range, &ids))
        process_threads(headcount->process, &ids);
    vec_for_each (id, &ids) {
        if (pid_range_has(range, *id))
            admit(headcount, *id, changes);
    }
    vec_free(&ids);
}

/* Asks about the `youngest`, and about older ones while more than `most` are left. */
static void dismiss_ended(struct headcount *headcount, size_t youngest, size_t most,
                          change_vec *changes)
{
    tid_vec *threads = &headcount->threads;
    size_t left = threads->count, first = threads->count;
    while (first > 0 && (threads->count - first < youngest || left > most)) {
        pid_t tid = threads->items[--first];
        if (!pid_is_thread_of(process_pid(headcount->process), tid)) {
            dismiss(headcount, tid, changes);
            left--;
        }
    }
    for (size_t i = first; i < threads->count; i++) {
        if (is_member(headcount, threads->items[i]))
            threads->items[first++] = threads->items[i];
    }
    threads->count = left;
}

static void audit(struct headcount *headcount, pid_t last_id, change_vec *changes)
{
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    dismiss_ended(headcount, SIZE_MAX, 0, changes);
    admit_range(headcount, (struct pid_range){0, PIDS_MOST}, changes);
    int64_t cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    headcount->audit_ns = clock_now() + MAX(SHORTEST_AUDIT_GAP, cost_ns * AUDIT_GAP_PER_COST);
    headcount->audited_id = last_id;
}

void headcount_update(struct headcount *headcount, pid_t last_id, size_t thread_count,
                      bool lasting_only, change_vec *changes)
{
    struct pid_range fresh = {headcount->recent.last, last_id};
    size_t count_before = headcount->threads.count;
    if (count_before == 0)
        audit(headcount, last_id, changes);
    admit_range(headcount, headcount->recent, changes);
    if (!lasting_only)
        admit_range(headcount, fresh, changes);
    headcount->recent = fresh;
    if (thread_count != count_before || thread_count != headcount->threads.count)
        dismiss_ended(headcount, YOUNG_THREADS, thread_count, changes);

    bool may_be_wrong =
        last_id != headcount->audited_id || thread_count != headcount->threads.count;
    if (may_be_wrong && clock_now() >= headcount->audit_ns)
        audit(headcount, last_id, changes);
}

void headcount_clear(struct headcount *headcount, change_vec *changes)
{
    vec_for_each (tid, &headcount->threads)
        dismiss(headcount, *tid, changes);
    headcount->threads.count = 0;
}
