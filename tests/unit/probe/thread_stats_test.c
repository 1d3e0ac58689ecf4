#include "probe/thread_stats.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"
#include "unit/unit.h"

#define SLEEPERS 100
#define SWITCHING_RATE (20.0 / SECOND)

static void members_stay_in_order_through_any_changes(void **state)
{
    (void)state;
    struct thread_stats thread_stats = {0};
    bool present[64] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 5000; step++) {
        pid_t tid = (pid_t)(random_next(&seed) % ARRAY_SIZE(present));
        present[tid] = random_next(&seed) % 2;
        (present[tid] ? thread_stats_add : thread_stats_remove)(&thread_stats, tid);

        size_t place = 0;
        for (tid = 0; tid < (pid_t)ARRAY_SIZE(present); tid++)
            assert_ptr_equal(thread_stats_find(&thread_stats, tid),
                             present[tid] ? &thread_stats.entries.items[place++] : NULL);
        assert_int_equal(place, thread_stats.entries.count);
    }
    thread_stats_free(&thread_stats);
}

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

/* Its main thread is the one that is awake. */
static pid_t start_crowd(void)
{
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    pid_t pid = fork();
    if (pid == 0) {
        pthread_t thread;
        for (int i = 0; i < SLEEPERS; i++)
            pthread_create(&thread, NULL, sleep_for_ever, NULL);
        close(ready[1]);
        for (alarm(60);;)
            clock_sleep(MILLISECOND);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &(char){0}, 1), 0);
    close(ready[0]);
    return pid;
}

static void the_thread_that_is_awake_is_most_active_and_switching(void **state)
{
    (void)state;
    pid_t pid = start_crowd();
    struct process *process;
    assert_ok(process_open(pid, 0, &process));
    struct thread_stats thread_stats = {.process = process};
    tid_vec tids = {0};
    process_threads(process, &tids);
    vec_for_each (tid, &tids)
        thread_stats_add(&thread_stats, *tid);

    for (int update = 0; update < 6; update++) {
        clock_sleep(MAX(thread_stats.due_ns - clock_now(), 0));
        assert_true(thread_stats_update(&thread_stats, clock_now(), SWITCHING_RATE));
    }
    size_t is_most_active = 0, switches_often = 0;
    vec_for_each (entry, &thread_stats.entries) {
        is_most_active += entry->is_most_active;
        switches_often += entry->switches_often;
    }
    assert_true(thread_stats_find(&thread_stats, pid)->is_most_active &&
                thread_stats_find(&thread_stats, pid)->switches_often);
    assert_int_equal(is_most_active, MOST_ACTIVE_THREADS);
    assert_int_equal(switches_often, 1);
    assert_false(thread_stats_update(&thread_stats, clock_now(), SWITCHING_RATE));

    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    vec_free(&tids);
    thread_stats_free(&thread_stats);
    process_close(process);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_stay_in_order_through_any_changes),
        cmocka_unit_test(the_thread_that_is_awake_is_most_active_and_switching),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
