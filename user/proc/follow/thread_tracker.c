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

void thread_tracker_init(struct thread_tracker *tracker, const struct process *process,
                         pid_t last_id)
{
    *tracker = (struct thread_tracker){
        .process = process,
        .members = xcalloc(PIDS_MOST / 8 + 1, 1),
        .recent = {last_id, last_id},
    };
}

void thread_tracker_free(struct thread_tracker *tracker)
{
    vec_free(&tracker->threads);
    free(tracker->members);
}

static bool is_member(const struct thread_tracker *tracker, pid_t tid)
{
    return tracker->members[tid / 8] & 1 << tid % 8;
}

static void admit(struct thread_tracker *tracker, pid_t tid, change_vec *changes)
{
    if (is_member(tracker, tid) || tracker->threads.count == PROCESS_MOST_THREADS ||
        !pid_is_thread_of(process_pid(tracker->process), tid))
        return;
    tracker->members[tid / 8] |= 1 << tid % 8;
    vec_push(&tracker->threads, tid);
    vec_push(changes, (struct change){CHANGE_THREAD_STARTED, tid});
}

static void dismiss(struct thread_tracker *tracker, pid_t tid, change_vec *changes)
{
    tracker->members[tid / 8] &= ~(1 << tid % 8);
    vec_push(changes, (struct change){CHANGE_THREAD_ENDED, tid});
}

static void admit_range(struct thread_tracker *tracker, struct pid_range range, change_vec *changes)
{
    tid_vec ids = {0};
    if (!pid_range_spell_out(range, &ids))
        process_threads(tracker->process, &ids);
    vec_for_each (id, &ids) {
        if (pid_range_has(range, *id))
            admit(tracker, *id, changes);
    }
    vec_free(&ids);
}

/* Asks about the `youngest`, and about older ones while more than `most` are left. */
static void dismiss_ended(struct thread_tracker *tracker, size_t youngest, size_t most,
                          change_vec *changes)
{
    tid_vec *threads = &tracker->threads;
    size_t left = threads->count, first = threads->count;
    while (first > 0 && (threads->count - first < youngest || left > most)) {
        pid_t tid = threads->items[--first];
        if (!pid_is_thread_of(process_pid(tracker->process), tid)) {
            dismiss(tracker, tid, changes);
            left--;
        }
    }
    for (size_t i = first; i < threads->count; i++) {
        if (is_member(tracker, threads->items[i]))
            threads->items[first++] = threads->items[i];
    }
    threads->count = left;
}

static void audit(struct thread_tracker *tracker, pid_t last_id, change_vec *changes)
{
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    dismiss_ended(tracker, SIZE_MAX, 0, changes);
    admit_range(tracker, (struct pid_range){0, PIDS_MOST}, changes);
    int64_t cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    tracker->audit_ns = clock_now() + MAX(SHORTEST_AUDIT_GAP, cost_ns * AUDIT_GAP_PER_COST);
    tracker->audited_id = last_id;
}

void thread_tracker_update(struct thread_tracker *tracker, pid_t last_id, size_t thread_count,
                           bool lasting_only, change_vec *changes)
{
    struct pid_range fresh = {tracker->recent.last, last_id};
    size_t count_before = tracker->threads.count;
    if (count_before == 0)
        audit(tracker, last_id, changes);
    admit_range(tracker, tracker->recent, changes);
    if (!lasting_only)
        admit_range(tracker, fresh, changes);
    tracker->recent = fresh;
    if (thread_count != count_before || thread_count != tracker->threads.count)
        dismiss_ended(tracker, YOUNG_THREADS, thread_count, changes);

    bool may_be_wrong = last_id != tracker->audited_id || thread_count != tracker->threads.count;
    if (may_be_wrong && clock_now() >= tracker->audit_ns)
        audit(tracker, last_id, changes);
}

void thread_tracker_clear(struct thread_tracker *tracker, change_vec *changes)
{
    vec_for_each (tid, &tracker->threads)
        dismiss(tracker, *tid, changes);
    tracker->threads.count = 0;
}
