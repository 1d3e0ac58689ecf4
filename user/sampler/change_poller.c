#include "sampler/change_poller.h"

#include "base/clock.h"
#include "base/util.h"

#define BUDGET_SHARE 0.15
#define MOST_CREDIT (5 * MILLISECOND)
#define BRISK_INTERVAL (5 * MILLISECOND)
#define BRISK_TIME (100 * MILLISECOND) /* after a thread has started */
#define USUAL_INTERVAL (50 * MILLISECOND)
#define THRIFTY_INTERVAL (100 * MILLISECOND)
#define LONGEST_INTERVAL SECOND
#define WAKING_COST (100 * MICROSECOND)

struct tracker {
    struct changes *changes;
    change_vec taken;
    int64_t credit_ns, taken_ns, due_ns, brisk_until_ns;
};

struct error *tracker_open(struct process *process, int64_t journal_ns, struct tracker **opened)
{
    struct changes *changes;
    TRY(changes_open(process, journal_ns, &changes));
    *opened = xcalloc(1, sizeof(**opened));
    **opened = (struct tracker){.changes = changes, .credit_ns = MOST_CREDIT};
    return NULL;
}

void tracker_close(struct tracker *tracker)
{
    if (!tracker)
        return;
    changes_close(tracker->changes);
    vec_free(&tracker->taken);
    free(tracker);
}

static bool is_thrifty(const struct tracker *tracker)
{
    return tracker->credit_ns <= 0;
}

static bool is_brisk(const struct tracker *tracker)
{
    return !is_thrifty(tracker) && tracker->taken_ns < tracker->brisk_until_ns;
}

int tracker_fd(const struct tracker *tracker)
{
    return is_thrifty(tracker) ? -1 : changes_fd(tracker->changes);
}

int64_t tracker_rest_ns(const struct tracker *tracker)
{
    return is_brisk(tracker) || !tracker->due_ns ? BRISK_INTERVAL : LONGEST_INTERVAL;
}

static int64_t next_interval(const struct tracker *tracker, double income)
{
    if (!is_thrifty(tracker))
        return is_brisk(tracker) ? BRISK_INTERVAL : USUAL_INTERVAL;
    double repaid_ns = (double)-tracker->credit_ns / income;
    return (int64_t)CLAMP(repaid_ns, THRIFTY_INTERVAL, LONGEST_INTERVAL);
}

const change_vec *tracker_take(struct tracker *tracker, bool readable, double pace)
{
    int64_t now_ns = clock_now();
    tracker->taken.count = 0;
    if (now_ns < tracker->due_ns && !readable)
        return &tracker->taken;

    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    changes_take(tracker->changes, is_thrifty(tracker), &tracker->taken);
    int64_t cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    if (readable || is_brisk(tracker))
        cost_ns += WAKING_COST;
    vec_for_each (change, &tracker->taken) {
        if (change->kind == CHANGE_THREAD_STARTED && tracker->taken_ns) {
            tracker->brisk_until_ns = now_ns + BRISK_TIME;
            cost_ns += WAKING_COST; /* about what acting on it takes */
        }
    }

    double income = pace * BUDGET_SHARE;
    int64_t earned_ns = (int64_t)(income * (double)(now_ns - tracker->taken_ns));
    tracker->credit_ns = CLAMP(tracker->credit_ns + earned_ns, -MOST_CREDIT, MOST_CREDIT) - cost_ns;
    tracker->taken_ns = now_ns;
    tracker->due_ns = now_ns + next_interval(tracker, income);
    return &tracker->taken;
}

bool tracker_code_has_gone(struct tracker *tracker)
{
    bool gone = changes_code_has_gone(tracker->changes);
    if (gone)
        tracker->due_ns = 0;
    return gone;
}
