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

static pid_t one, other;

static bool are_both_in_state(char state)
{
    return state_of(child, one) == state && state_of(child, other) == state;
}

static void spawn_waiters(void)
{
    spawn(wait_in_two_threads);
    one = (pid_t)hear();
    other = (pid_t)hear();
    assert_eventually(are_both_in_state('S'));
}

static void assert_both_still_wait(void)
{
    assert_false(readable_within(line, 50 * MILLISECOND));
    say(0);
    assert_int_equal(hear(), 1);
    assert_int_equal(hear(), 1);
}

TEST(every_thread_stops_and_none_sees_it)
{
    spawn_waiters();
    park_vec threads = stop_process(child);
    assert_int_equal(threads.count, 2);
    assert_eventually(are_both_in_state('t'));
    stop_release(&threads);
    assert_both_still_wait();
}

TEST(none_sees_it_if_the_tracer_dies)
{
    spawn_waiters();
    pid_t tracer = fork();
    if (tracer == 0) {
        alarm(DEADLINE / SECOND);
        park_vec threads = stop_process(child);
        while (!are_both_in_state('t'))
            clock_sleep(MILLISECOND);
        stop_restart_waits(&threads);
        raise(SIGKILL);
    }
    int status;
    assert_int_equal(waitpid(tracer, &status, 0), tracer);
    assert_int_equal(WTERMSIG(status), SIGKILL);
    assert_both_still_wait();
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
        CASE(none_sees_it_if_the_tracer_dies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
