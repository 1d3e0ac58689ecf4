#include "probe/thread_stats.h"

#include "base/clock.h"
#include "base/util.h"

#define FIRST_INTERVAL (15 * MILLISECOND)
#define LONGEST_INTERVAL (750 * MILLISECOND)
#define OTHERS_READ 64 /* in turn, beside the most active */

/* A thread that wakes often and does little is as likely a partner as one that runs. */
#define WAKING_WORTH_NS 20000
#define NEWCOMER_ACTIVITY 0.001

void thread_stats_free(struct thread_stats *thread_stats)
{
    vec_for_each (entry, &thread_stats->entries)
        cleanup_close(&entry->fd);
    vec_free(&thread_stats->entries);
}

/* Of the first entry whose id is not below `tid`. */
static size_t place_of(const struct thread_stats *thread_stats, pid_t tid)
{
    size_t low = 0, high = thread_stats->entries.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (thread_stats->entries.items[middle].tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_at(const struct thread_stats *thread_stats, size_t place, pid_t tid)
{
    return place < thread_stats->entries.count && thread_stats->entries.items[place].tid == tid;
}

const struct thread_entry *thread_stats_find(const struct thread_stats *thread_stats, pid_t tid)
{
    size_t place = place_of(thread_stats, tid);
    return is_at(thread_stats, place, tid) ? &thread_stats->entries.items[place] : NULL;
}

void thread_stats_add(struct thread_stats *thread_stats, pid_t tid)
{
    size_t place = place_of(thread_stats, tid), after = thread_stats->entries.count - place;
    if (is_at(thread_stats, place, tid))
        return;
    struct thread_entry newcomer = {.tid = tid, .activity = NEWCOMER_ACTIVITY, .fd = -1};
    vec_push(&thread_stats->entries, newcomer);
    struct thread_entry *entry = &thread_stats->entries.items[place];
    memmove(entry + 1, entry, after * sizeof(*entry));
    *entry = newcomer;
    thread_stats->changed = true;
}

void thread_stats_remove(struct thread_stats *thread_stats, pid_t tid)
{
    size_t place = place_of(thread_stats, tid);
    if (!is_at(thread_stats, place, tid))
        return;
    struct thread_entry *entry = &thread_stats->entries.items[place];
    cleanup_close(&entry->fd);
    memmove(entry, entry + 1, (--thread_stats->entries.count - place) * sizeof(*entry));
    thread_stats->changed = true;
}

static void read_entry(const struct thread_stats *thread_stats, struct thread_entry *entry,
                       int64_t now_ns)
{
    struct activity now;
    if (entry->fd < 0)
        entry->fd = activity_open(thread_stats->process, entry->tid);
    if (entry->read_ns == now_ns || !activity_read(entry->fd, &now))
        return;
    if (entry->read_ns) {
        double elapsed_ns = (double)(now_ns - entry->read_ns);
        entry->switch_rate = (double)(now.switches - entry->last.switches) / elapsed_ns;
        double share = (double)(now.run_ns - entry->last.run_ns) / elapsed_ns;
        entry->activity = (entry->activity + share + entry->switch_rate * WAKING_WORTH_NS) / 2;
    }
    entry->last = now;
    entry->read_ns = now_ns;
}

static void read_some(struct thread_stats *thread_stats, int64_t now_ns)
{
    size_t count = thread_stats->entries.count;
    vec_for_each (entry, &thread_stats->entries) {
        if (entry->is_most_active)
            read_entry(thread_stats, entry, now_ns);
    }
    for (size_t left = thread_stats->interval_ns ? MIN(count, OTHERS_READ) : count; left; left--)
        read_entry(thread_stats, &thread_stats->entries.items[thread_stats->next_to_read++ % count],
                   now_ns);
    thread_stats->interval_ns =
        CLAMP(thread_stats->interval_ns * 2, FIRST_INTERVAL, LONGEST_INTERVAL);
    thread_stats->due_ns = now_ns + thread_stats->interval_ns;
}

static bool is_more_active(const struct thread_entry *a, const struct thread_entry *b)
{
    return (COMPARE(a->activity, b->activity) ?: COMPARE(a->last.run_ns, b->last.run_ns)) > 0;
}

static void mark_most_active(struct thread_stats *thread_stats)
{
    struct thread_entry *best[MOST_ACTIVE_THREADS + 1];
    size_t count = 0;
    vec_for_each (entry, &thread_stats->entries) {
        size_t place = count;
        for (; place && is_more_active(entry, best[place - 1]); place--)
            best[place] = best[place - 1];
        best[place] = entry;
        count = MIN(count + 1, MOST_ACTIVE_THREADS);
        entry->is_most_active = false;
    }
    for (size_t i = 0; i < count; i++)
        best[i]->is_most_active = true;
}

bool thread_stats_update(struct thread_stats *thread_stats, int64_t now_ns, double high_switch_rate)
{
    if (now_ns >= thread_stats->due_ns)
        read_some(thread_stats, now_ns);
    else if (!thread_stats->changed)
        return false;

    mark_most_active(thread_stats);
    thread_stats->changed = false;
    thread_stats->switch_rate = thread_stats->high_switchers_rate = 0;
    vec_for_each (entry, &thread_stats->entries) {
        entry->switches_often =
            entry->switch_rate > high_switch_rate / (entry->switches_often ? 2 : 1);
        entry->ever_switched_often |= entry->switches_often;
        thread_stats->switch_rate += entry->switch_rate;
        thread_stats->high_switchers_rate += entry->switches_often ? entry->switch_rate : 0;
    }
    return true;
}

bool thread_stats_has_rates(const struct thread_stats *thread_stats)
{
    return thread_stats->interval_ns > FIRST_INTERVAL;
}
