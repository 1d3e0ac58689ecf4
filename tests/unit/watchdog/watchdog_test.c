#include "watchdog/watchdog.h"

#include <linux/perf_event.h>
#include <sys/resource.h>

#include "unit/proc/child.h"

#define LONG_ENOUGH_TO_KILL (WATCHDOG_PATIENCE * 8 / 5)

/* The child plays racewatch. */
static struct watchdog *watchdog;
static pid_t its_pid;
static int errors[2];

static int set_up(void **state)
{
    (void)state;
    return pipe(errors);
}

/* We are a subreaper, so an orphaned watchdog comes to us. */
static void assert_watchdog_ends(void)
{
    int status = -1;
    assert_eventually(waitpid(its_pid, &status, WNOHANG) == its_pid);
    its_pid = 0;
    assert_int_equal(status, 0);
}

static int clean_up(void **state)
{
    (void)state;
    end_child();
    if (its_pid)
        assert_watchdog_ends();
    close(errors[0]);
    return close(errors[1]);
}

static void start_watchdog(void)
{
    dup2(errors[1], STDERR_FILENO);
    if (watchdog_start(&watchdog) != NULL)
        _exit(1);
    AUTO_FREE char *children = procfs_read(AT_FDCWD, "/proc/thread-self/children");
    say(strtol(children, NULL, 10));
}

static void spawn_watched(void (*body)(void))
{
    spawn(body);
    its_pid = hear();
}

static void beat_once(void)
{
    start_watchdog();
    watchdog_beat(watchdog);
}

static void keep_beating(void)
{
    for (start_watchdog();; clock_sleep(WATCHDOG_DOZE / 4))
        watchdog_beat(watchdog);
}

static void beat_then_rest(void)
{
    beat_once();
    watchdog_rest(watchdog);
}

TEST(kills_a_stopped_sampler_and_says_why)
{
    spawn_watched(keep_beating);
    clock_sleep(LONG_ENOUGH_TO_KILL);
    assert_int_not_equal(state_of(child, child), 'Z');
    send_signal(child, SIGSTOP);
    assert_int_equal(reap_child(), SIGKILL);
    char text[256] = {0};
    assert_true(readable_within(errors[0], DEADLINE));
    assert_true(read(errors[0], text, sizeof(text) - 1) > 0);
    assert_contains(text, "watchdog killed it");
}

TEST(a_full_stderr_does_not_hold_it_up)
{
    static const char page[4096];
    assert_int_equal(fcntl(errors[1], F_SETPIPE_SZ, sizeof(page)), sizeof(page));
    assert_int_equal(write(errors[1], page, sizeof(page)), sizeof(page));
    int64_t start = clock_now();
    spawn_watched(beat_once);
    assert_int_equal(reap_child(), SIGKILL);
    assert_true(clock_now() - start >= WATCHDOG_PATIENCE);
    assert_watchdog_ends();
}

TEST(sits_out_a_rest_and_terminal_signals)
{
    spawn_watched(beat_then_rest);
    AUTO_FREE char *path = xasprintf("/proc/%d/comm", its_pid);
    AUTO_FREE char *name = procfs_read(AT_FDCWD, path);
    assert_string_equal(name, "rw-watchdog\n");
    assert_int_equal(getsid(its_pid), its_pid);
    const int signals[] = {SIGINT, SIGQUIT, SIGHUP, SIGTSTP, SIGTERM};
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
        send_signal(its_pid, signals[i]);

    clock_sleep(LONG_ENOUGH_TO_KILL);
    assert_int_equal(state_of(child, child), 'S');
    assert_eventually(state_of(its_pid, its_pid) == 'S');
    assert_true(status_number(its_pid, "voluntary_ctxt_switches:") < 30);
}

TEST(sleeps_through_beats_and_ends_with_the_sampler_even_if_stopped)
{
    spawn_watched(keep_beating);
    clock_sleep(LONG_ENOUGH_TO_KILL);
    assert_true(status_number(its_pid, "voluntary_ctxt_switches:") < 8);
    send_signal(its_pid, SIGSTOP);
    assert_eventually(state_of(its_pid, its_pid) == 'T');
    end_child();
    assert_watchdog_ends();
}

TEST(stopping_reaps_it_and_leaves_descriptors_alone)
{
    assert_ok(watchdog_start(&watchdog));
    AUTO_CLOSE int opened_later = dup(errors[0]);
    watchdog_stop(watchdog);
    assert_int_equal(waitpid(-1, NULL, WNOHANG | __WALL), -1);
    assert_int_equal(fcntl(opened_later, F_GETFD), 0);
    assert_int_equal(fcntl(errors[1], F_GETFD), 0);
}

/* As a killed racewatch, whose other threads take a while to remove their probes. */
static void open_event_and_begin_to_end(void)
{
    beat_once();
    struct perf_event_attr dummy = {
        .size = sizeof(dummy), .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    long event = syscall(SYS_perf_event_open, &dummy, 0, -1, -1, 0);
    /* The worst case: no number is left for the watchdog to list the others with. */
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64});
    while (dup(line) >= 0)
        continue;
    start_thread(lingering_thread);
    say(event);
    syscall(SYS_exit, 0);
}

TEST(closes_perf_events_as_soon_as_the_sampler_begins_to_end)
{
    spawn_watched(open_event_and_begin_to_end);
    long event = hear();
    assert_true(event >= 0);
    AUTO_FREE char *path = xasprintf("/proc/%d/fd/%ld", its_pid, event);
    assert_eventually(access(path, F_OK) != 0);
    clock_sleep(LONG_ENOUGH_TO_KILL);
    assert_int_equal(state_of(its_pid, its_pid), 'S');
    assert_false(readable_within(errors[0], 0));
}

int main(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(kills_a_stopped_sampler_and_says_why, set_up, clean_up),
        cmocka_unit_test_setup_teardown(a_full_stderr_does_not_hold_it_up, set_up, clean_up),
        cmocka_unit_test_setup_teardown(sits_out_a_rest_and_terminal_signals, set_up, clean_up),
        cmocka_unit_test_setup_teardown(
            sleeps_through_beats_and_ends_with_the_sampler_even_if_stopped, set_up, clean_up),
        cmocka_unit_test_setup_teardown(stopping_reaps_it_and_leaves_descriptors_alone, set_up,
                                        clean_up),
        cmocka_unit_test_setup_teardown(closes_perf_events_as_soon_as_the_sampler_begins_to_end,
                                        set_up, clean_up),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
