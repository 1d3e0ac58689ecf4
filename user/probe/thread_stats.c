#include "probe/thread_stats.h"

#include "base/clock.h"
#include "base/util.h"

#define FIRST_INTERVAL (15 * MILLISECOND)
#define LONGEST_INTERVAL (750 * MILLISECOND)
#define OTHERS_READ 64 /* in turn, beside the favoured */

/* A thread that wakes often and does little is as likely a partner as one that runs. */
#define WAKING_WORTH_NS 20000
#define NEWCOMER_ACTIVITY 0.001

void roster_free(struct roster *roster)
{
    vec_for_each (member, &roster->members)
        cleanup_close(&member->fd);
    vec_free(&roster->members);
}

/* Of the first member whose id is not below `tid`. */
static size_t place_of(const struct roster *roster, pid_t tid)
{
    size_t low = 0, high = roster->members.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (roster->members.items[middle].tid < tid)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_at(const struct roster *roster, size_t place, pid_t tid)
{
    return place < roster->members.count && roster->members.items[place].tid == tid;
}

const struct member *roster_find(const struct roster *roster, pid_t tid)
{
    size_t place = place_of(roster, tid);
    return is_at(roster, place, tid) ? &roster->members.items[place] : NULL;
}

void roster_add(struct roster *roster, pid_t tid)
{
    size_t place = place_of(roster, tid), after = roster->members.count - place;
    if (is_at(roster, place, tid))
        return;
    struct member newcomer = {.tid = tid, .activity = NEWCOMER_ACTIVITY, .fd = -1};
    vec_push(&roster->members, newcomer);
    struct member *member = &roster->members.items[place];
    memmove(member + 1, member, after * sizeof(*member));
    *member = newcomer;
    roster->changed = true;
}

void roster_remove(struct roster *roster, pid_t tid)
{
    size_t place = place_of(roster, tid);
    if (!is_at(roster, place, tid))
        return;
    struct member *member = &roster->members.items[place];
    cleanup_close(&member->fd);
    memmove(member, member + 1, (--roster->members.count - place) * sizeof(*member));
    roster->changed = true;
}

static void read_member(const struct roster *roster, struct member *member, int64_t now_ns)
{
    struct activity now;
    if (member->fd < 0)
        member->fd = activity_open(roster->process, member->tid);
    if (member->read_ns == now_ns || !activity_read(member->fd, &now))
        return;
    if (member->read_ns) {
        double elapsed_ns = (double)(now_ns - member->read_ns);
        member->switch_rate = (double)(now.switches - member->last.switches) / elapsed_ns;
        double share = (double)(now.run_ns - member->last.run_ns) / elapsed_ns;
        member->activity = (member->activity + share + member->switch_rate * WAKING_WORTH_NS) / 2;
    }
    member->last = now;
    member->read_ns = now_ns;
}

static void read_some(struct roster *roster, int64_t now_ns)
{
    size_t count = roster->members.count;
    vec_for_each (member, &roster->members) {
        if (member->favoured)
            read_member(roster, member, now_ns);
    }
    for (size_t left = roster->interval_ns ? MIN(count, OTHERS_READ) : count; left; left--)
        read_member(roster, &roster->members.items[roster->next_to_read++ % count], now_ns);
    roster->interval_ns = CLAMP(roster->interval_ns * 2, FIRST_INTERVAL, LONGEST_INTERVAL);
    roster->due_ns = now_ns + roster->interval_ns;
}

static bool is_more_active(const struct member *a, const struct member *b)
{
    return (COMPARE(a->activity, b->activity) ?: COMPARE(a->last.run_ns, b->last.run_ns)) > 0;
}

static void favour_most_active(struct roster *roster)
{
    struct member *best[ROSTER_FAVOURED + 1];
    size_t count = 0;
    vec_for_each (member, &roster->members) {
        size_t place = count;
        for (; place && is_more_active(member, best[place - 1]); place--)
            best[place] = best[place - 1];
        best[place] = member;
        count = MIN(count + 1, ROSTER_FAVOURED);
        member->favoured = false;
    }
    for (size_t i = 0; i < count; i++)
        best[i]->favoured = true;
}

bool roster_update(struct roster *roster, int64_t now_ns, double restless_rate)
{
    if (now_ns >= roster->due_ns)
        read_some(roster, now_ns);
    else if (!roster->changed)
        return false;

    favour_most_active(roster);
    roster->changed = false;
    roster->switch_rate = roster->restless_switch_rate = 0;
    vec_for_each (member, &roster->members) {
        member->restless = member->switch_rate > restless_rate / (member->restless ? 2 : 1);
        member->ever_restless |= member->restless;
        roster->switch_rate += member->switch_rate;
        roster->restless_switch_rate += member->restless ? member->switch_rate : 0;
    }
    return true;
}

bool roster_has_rates(const struct roster *roster)
{
    return roster->interval_ns > FIRST_INTERVAL;
}
