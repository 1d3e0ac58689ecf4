#include "sampler/change_poller.h"

#include "base/clock.h"
#include "base/util.h"
#include "policy/tunables.h"

#define MOST_CREDIT (5 * MILLISECOND)
#define BRISK_INTERVAL (5 * MILLISECOND)
#define BRISK_TIME (100 * MILLISECOND) /* after a thread has started */
#define SHORTEST_INTERVAL (50 * MILLISECOND)
#define USUAL_INTERVAL (200 * MILLISECOND)
#define INCOME_IN_AN_INTERVAL (400 * MICROSECOND)
#define THRIFTY_INTERVAL (100 * MILLISECOND)
#define LONGEST_INTERVAL SECOND
#define WAKING_COST (100 * MICROSECOND)

struct change_poller {
    struct changes *changes;
    change_vec taken;
    int64_t credit_ns, taken_ns, due_ns, brisk_until_ns;
};

struct error *change_poller_open(struct process *process, int64_t sideband_ns,
                                 struct change_poller **opened)
{
    struct changes *changes;
    TRY(changes_open(process, sideband_ns, &changes));
    *opened = xcalloc(1, sizeof(**opened));
    **opened = (struct change_poller){.changes = changes, .credit_ns = MOST_CREDIT};
    return NULL;
}

void change_poller_close(struct change_poller *poller)
{
    if (!poller)
        return;
    changes_close(poller->changes);
    vec_free(&poller->taken);
    free(poller);
}

static bool is_thrifty(const struct change_poller *poller)
{
    return poller->credit_ns <= 0;
}

static bool is_brisk(const struct change_poller *poller)
{
    return !is_thrifty(poller) && poller->taken_ns < poller->brisk_until_ns;
}

int change_poller_fd(const struct change_poller *poller)
{
    return is_thrifty(poller) ? -1 : changes_fd(poller->changes);
}

int64_t change_poller_rest_ns(const struct change_poller *poller)
{
    return is_brisk(poller) || !poller->due_ns ? BRISK_INTERVAL : LONGEST_INTERVAL;
}

static int64_t next_interval(const struct change_poller *poller, double income)
{
    if (is_brisk(poller))
        return BRISK_INTERVAL;
    if (!is_thrifty(poller))
        return (int64_t)CLAMP(INCOME_IN_AN_INTERVAL / income, SHORTEST_INTERVAL, USUAL_INTERVAL);
    double repaid_ns = (double)-poller->credit_ns / income;
    return (int64_t)CLAMP(repaid_ns, THRIFTY_INTERVAL, LONGEST_INTERVAL);
}

const change_vec *change_poller_take(struct change_poller *poller, bool readable, double pace)
{
    int64_t now_ns = clock_now();
    poller->taken.count = 0;
    if (now_ns < poller->due_ns && !readable)
        return &poller->taken;

    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    changes_take(poller->changes, is_thrifty(poller), &poller->taken);
    int64_t cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    if (readable || is_brisk(poller))
        cost_ns += WAKING_COST;
    vec_for_each (change, &poller->taken) {
        if (change->kind == CHANGE_THREAD_STARTED && poller->taken_ns) {
            poller->brisk_until_ns = now_ns + BRISK_TIME;
            cost_ns += WAKING_COST; /* about what acting on it takes */
        }
    }

    double income = pace * FOLLOWING_SHARE;
    int64_t earned_ns = (int64_t)(income * (double)(now_ns - poller->taken_ns));
    poller->credit_ns = CLAMP(poller->credit_ns + earned_ns, -MOST_CREDIT, MOST_CREDIT) - cost_ns;
    poller->taken_ns = now_ns;
    poller->due_ns = now_ns + next_interval(poller, income);
    return &poller->taken;
}

bool change_poller_code_has_gone(struct change_poller *poller)
{
    bool gone = changes_code_has_gone(poller->changes);
    if (gone)
        poller->due_ns = 0;
    return gone;
}
