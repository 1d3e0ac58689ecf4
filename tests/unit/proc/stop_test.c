#include "proc/stop.h"

#include <sys/epoll.h>

#include "unit/proc/child.h"

static void *wait_for_line(void *unused)
{
    int epoll = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(epoll, EPOLL_CTL_ADD, line, &event);
    say(gettid());
    say(epoll_wait(epoll, &event, 1, -1));
    return unused;
}

static void wait_in_two_threads(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_line, NULL);
    wait_for_line(NULL);
    pthread_join(thread, NULL);
}

static bool is_in_state(pid_t tid, char state)
{
    struct task_stat stat;
    return procfs_thread_stat(child, tid, &stat) && stat.state == state;
}

static void every_thread_stops_and_none_sees_it(void **state)
{
    (void)state;
    spawn(wait_in_two_threads);
    pid_t one = (pid_t)hear(), other = (pid_t)hear();
    assert_eventually(is_in_state(one, 'S') && is_in_state(other, 'S'));

    park_vec threads = stop_process(child);
    assert_int_equal(threads.count, 2);
    assert_eventually(is_in_state(one, 't') && is_in_state(other, 't'));
    stop_release(&threads);
    assert_false(readable_within(line, 50 * MILLISECOND));
    say(0);
    assert_int_equal(hear(), 1);
    assert_int_equal(hear(), 1);
}

static int clean_up(void **state)
{
    (void)state;
    end_child();
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(every_thread_stops_and_none_sees_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
