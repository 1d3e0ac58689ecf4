#include "analysis/correlator.h"

#include "base/util.h"
#include "unit/unit.h"

static int pairs;
static struct correlator correlator;

static void check_pair(void *context, const struct rw_snapshot *holder,
                       const struct rw_snapshot *partner)
{
    assert_int_equal(holder->kind, RW_EVENT_HOLDER);
    assert_int_equal(partner->kind, RW_EVENT_PARTNER);
    assert_int_equal(holder->slot, partner->slot);
    assert_int_equal(holder->serial, partner->serial);
    assert_int_not_equal(holder->tid, partner->tid);
    assert_int_equal(holder->stack[RW_STACK_BYTES - 1], holder->tid);
    assert_int_equal(partner->stack[RW_STACK_BYTES - 1], partner->tid);
    ++*(int *)context;
}

static void start_over(void)
{
    correlator_free(&correlator);
    correlator = (struct correlator){.on_overlap = check_pair, .context = &pairs};
    pairs = 0;
}

struct event {
    uint32_t kind, slot, serial, tid;
};

/* Reuses its memory, as the ring buffer does. */
static void add(struct event event)
{
    static struct rw_snapshot snapshot;
    snapshot.kind = event.kind;
    snapshot.slot = event.slot;
    snapshot.serial = event.serial;
    snapshot.tid = snapshot.stack[RW_STACK_BYTES - 1] = event.tid;
    correlator_add(&correlator, &snapshot);
}

static void pairs_partners_that_come_before_or_after_the_holder(void **state)
{
    (void)state;
    start_over();
    add((struct event){RW_EVENT_PARTNER, 0, 1, 11});
    add((struct event){RW_EVENT_PARTNER, 0, 1, 12});
    assert_int_equal(pairs, 0);
    add((struct event){RW_EVENT_HOLDER, 0, 1, 10});
    assert_int_equal(pairs, 2);
    add((struct event){RW_EVENT_PARTNER, 0, 1, 13});
    assert_int_equal(pairs, 3);
}

static void pairs_nothing_with_itself_or_across_holds_or_slots(void **state)
{
    (void)state;
    const struct event holder = {RW_EVENT_HOLDER, 0, 2, 10};
    const struct event strangers[] = {
        {RW_EVENT_PARTNER, 0, 2, 10},        {RW_EVENT_PARTNER, 0, 1, 11},
        {RW_EVENT_PARTNER, 0, 3, 11},        {RW_EVENT_PARTNER, 1, 2, 11},
        {RW_EVENT_PARTNER, RW_SLOTS, 2, 11},
    };
    for (size_t i = 0; i < 2 * ARRAY_SIZE(strangers); i++) {
        start_over();
        add(i % 2 ? holder : strangers[i / 2]);
        add(i % 2 ? strangers[i / 2] : holder);
        assert_int_equal(pairs, 0);
    }
}

typedef VEC(struct event) event_vec;

/* Appends what is not lost of one hold, and returns how many pairs that leaves. */
static int make_hold(uint64_t *seed, uint32_t slot, uint32_t serial, event_vec *events)
{
    int count = 1 + random_next(seed) % 4, holder = random_next(seed) % count, partners = 0;
    bool has_holder = false;
    for (int i = 0; i < count; i++) {
        if (random_next(seed) % 4 == 0)
            continue;
        uint32_t kind = i == holder ? RW_EVENT_HOLDER : RW_EVENT_PARTNER;
        vec_push(events, (struct event){kind, slot, serial, 10 + i});
        has_holder |= i == holder;
        partners += i != holder;
    }
    return has_holder ? partners : 0;
}

/* Interleaves the slots' events, after `swaps` of them were moved. Returns the true pairs. */
static int play(uint64_t *seed, int swaps)
{
    event_vec slots[RW_SLOTS] = {0};
    size_t played[RW_SLOTS] = {0}, left = 0;
    int expected = 0;
    for (uint32_t slot = 0; slot < RW_SLOTS; slot++) {
        event_vec *events = &slots[slot];
        for (uint32_t serial = 1; serial <= 20; serial++)
            expected += make_hold(seed, slot, serial, events);
        for (int swap = 0; swap < swaps && events->count > 1; swap++) {
            struct event *pair = &events->items[random_next(seed) % (events->count - 1)];
            struct event first = pair[0];
            pair[0] = pair[1];
            pair[1] = first;
        }
        left += events->count;
    }

    start_over();
    while (left) {
        size_t slot = random_next(seed) % RW_SLOTS;
        if (played[slot] == slots[slot].count)
            continue;
        add(slots[slot].items[played[slot]++]);
        left--;
    }
    for (int slot = 0; slot < RW_SLOTS; slot++)
        vec_free(&slots[slot]);
    return expected;
}

static void losses_cost_only_the_pairs_that_they_were_in(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 1; round < 50; round++) {
        int expected = play(&seed, 0);
        assert_int_equal(pairs, expected);
    }
}

static void late_events_are_never_paired_with_another_hold(void **state)
{
    (void)state;
    for (uint64_t round = 0, seed = 2; round < 50; round++) {
        int expected = play(&seed, 30);
        assert_in_range(pairs, 1, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pairs_partners_that_come_before_or_after_the_holder),
        cmocka_unit_test(pairs_nothing_with_itself_or_across_holds_or_slots),
        cmocka_unit_test(losses_cost_only_the_pairs_that_they_were_in),
        cmocka_unit_test(late_events_are_never_paired_with_another_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
