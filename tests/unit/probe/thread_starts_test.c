#include "probe/thread_starts.h"

#include <pthread.h>
#include <unistd.h>

#include "base/clock.h"
#include "unit/unit.h"

static struct rw_snapshot snapshot;

static void *take_snapshot(void *unused)
{
    snapshot.tid = gettid();
    snapshot.taken_ns = clock_now();
    return unused;
}

static void run_thread(void)
{
    pthread_t thread;
    snapshot.thread_started_ns = clock_now();
    assert_int_equal(pthread_create(&thread, NULL, take_snapshot, NULL), 0);
    pthread_join(thread, NULL);
}

/* Whether the last thread's start is known, which it must be with that thread's own mark. */
static bool finds_marked_thread(struct thread_starts *thread_starts, uint64_t number)
{
    volatile uint64_t mark = 0x6269727468000000 + number;
    run_thread();
    const struct thread_start *start = thread_starts_find(thread_starts, &snapshot);
    if (!start)
        return false;
    uint64_t offset = (uintptr_t)&mark - start->registers[RW_SP], copied;
    assert_true(offset + sizeof(copied) <= start->stack_size);
    memcpy(&copied, start->stack + offset, sizeof(copied));
    assert_int_equal(copied, mark);
    return true;
}

static int follow_self(void **state)
{
    *state = thread_starts_create(getpid());
    struct thread_stats thread_stats = {0};
    thread_stats_add(&thread_stats, gettid());
    thread_starts_follow(*state, &thread_stats);
    thread_stats_free(&thread_stats);
    return 0;
}

static int stop_following(void **state)
{
    thread_starts_destroy(*state);
    return 0;
}

static void a_reused_id_is_not_taken_for_the_old_thread(void **state)
{
    assert_true(finds_marked_thread(*state, 0)); /* this needs root */
    snapshot.thread_started_ns = clock_now();
    snapshot.taken_ns = clock_now();
    assert_null(thread_starts_find(*state, &snapshot));
}

static void a_flood_loses_thread_starts_but_mixes_none_up(void **state)
{
    for (int i = 0; i < 300; i++)
        run_thread();
    assert_null(thread_starts_find(*state, &snapshot));
    for (uint64_t i = 0; i < 1000; i++)
        finds_marked_thread(*state, i);
    clock_sleep(200 * MILLISECOND);
    thread_starts_collect(*state);
    assert_true(finds_marked_thread(*state, 0));
}

static void forgetting_covers_what_is_still_unread(void **state)
{
    run_thread();
    thread_starts_forget(*state);
    assert_null(thread_starts_find(*state, &snapshot));
    assert_true(finds_marked_thread(*state, 0));
}

#define FOLLOWING(test) cmocka_unit_test_setup_teardown(test, follow_self, stop_following)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLLOWING(a_reused_id_is_not_taken_for_the_old_thread),
        FOLLOWING(a_flood_loses_thread_starts_but_mixes_none_up),
        FOLLOWING(forgetting_covers_what_is_still_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
