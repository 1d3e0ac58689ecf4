#include "sampler/tracker.h"

#include "base/clock.h"
#include "base/util.h"

#define BUDGET_SHARE 0.15
#define MOST_CREDIT (5 * MILLISECOND)
#define THRIFTY_INTERVAL (100 * MILLISECOND)
#define TIME_TO_EXEC (50 * MILLISECOND) /* after a fork; most children do, or exit */

struct child {
    pid_t pid;
    int64_t check_ns;
};

struct tracker {
    const struct process *process;
    struct changes *changes;
    change_vec taken;
    VEC(struct child) children;
    int64_t credit_ns, taken_ns;
};

struct error *tracker_open(const struct process *process, struct tracker **opened)
{
    struct changes *changes;
    TRY(changes_open(process, &changes));
    *opened = xcalloc(1, sizeof(**opened));
    **opened = (struct tracker){
        .process = process,
        .changes = changes,
        .credit_ns = MOST_CREDIT,
        .taken_ns = clock_now(),
    };
    return NULL;
}

void tracker_close(struct tracker *tracker)
{
    if (!tracker)
        return;
    changes_close(tracker->changes);
    vec_free(&tracker->taken);
    vec_free(&tracker->children);
    free(tracker);
}

static bool is_thrifty(const struct tracker *tracker)
{
    return tracker->credit_ns <= 0;
}

int tracker_fd(const struct tracker *tracker)
{
    return is_thrifty(tracker) ? -1 : changes_fd(tracker->changes);
}

const change_vec *tracker_take(struct tracker *tracker, bool readable, double pace)
{
    int64_t now_ns = clock_now(), elapsed_ns = now_ns - tracker->taken_ns;
    tracker->taken.count = 0;
    if (is_thrifty(tracker) ? elapsed_ns < THRIFTY_INTERVAL : !readable)
        return &tracker->taken;

    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    changes_take(tracker->changes, is_thrifty(tracker), &tracker->taken);
    vec_for_each (change, &tracker->taken) {
        if (change->kind == CHANGE_FORKED)
            vec_push(&tracker->children, (struct child){change->id, now_ns + TIME_TO_EXEC});
    }
    /* Waking, and acting on the changes, cost about twice as much again. */
    int64_t cost_ns = 3 * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    int64_t income_ns = (int64_t)(pace * BUDGET_SHARE * (double)elapsed_ns);
    tracker->credit_ns = CLAMP(tracker->credit_ns + income_ns, -MOST_CREDIT, MOST_CREDIT) - cost_ns;
    tracker->taken_ns = now_ns;
    return &tracker->taken;
}

bool tracker_take_lasting_fork(struct tracker *tracker, int64_t now_ns)
{
    bool any = false;
    for (size_t i = tracker->children.count; i-- > 0;) {
        const struct child *child = &tracker->children.items[i];
        if (now_ns < child->check_ns)
            continue;
        any |= process_child_copies_code(tracker->process, child->pid);
        vec_swap_remove(&tracker->children, i);
    }
    return any;
}
