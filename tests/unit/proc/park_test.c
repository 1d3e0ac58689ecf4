#include "proc/park.h"

#include <stdatomic.h>
#include <sys/ptrace.h>

#include "proc/launch.h"
#include "unit/proc/child.h"

#define SIGNALS 2000

/* Shared with the child. */
static struct {
    atomic_long laps[2], signals, signal_sum;
} * counts;
static pid_t tids[2];

static int clean_up(void **state)
{
    (void)state;
    end_child();
    memset(counts, 0, sizeof(*counts));
    return 0;
}

static void count_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    counts->signal_sum += info->si_value.sival_int;
    counts->signals++;
}

static _Noreturn void run_laps(int index)
{
    for (;; clock_sleep(100 * MICROSECOND))
        counts->laps[index]++;
}

static void *second_runner(void *unused)
{
    (void)unused;
    say(gettid());
    run_laps(1);
}

static void *exec_on_cue(void *unused)
{
    await_cue();
    execlp("sh", "sh", "-c", "sleep 0.1; exit 7", NULL);
    return unused;
}

static void runners(void)
{
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO},
              NULL);
    start_thread(exec_on_cue);
    start_thread(second_runner);
    run_laps(0);
}

static void spawn_runners(void)
{
    spawn(runners);
    tids[0] = child;
    tids[1] = hear();
}

static void assert_runs(int index)
{
    long before = counts->laps[index];
    assert_eventually(counts->laps[index] > before);
}

static void park_now(struct park *park, pid_t pid, pid_t tid)
{
    uint64_t ip = 0;
    assert_true(park_request(park, pid, tid));
    assert_true(park_wait(park, &ip));
    assert_int_not_equal(ip, 0);
}

TEST(stops_one_thread_until_released)
{
    spawn_runners();
    struct park park, other;
    assert_false(park_request(&other, getpid(), tids[1]));
    park_now(&park, child, tids[1]);
    assert_false(park_request(&other, child, tids[1]));
    long laps = counts->laps[1];
    clock_sleep(20 * MILLISECOND);
    assert_runs(0);
    assert_int_equal(counts->laps[1], laps);
    park_release(&park);
    assert_int_equal(status_number(tids[1], "TracerPid:"), 0);
    assert_runs(1);
}

static atomic_bool done;
static atomic_int parks;

static void *park_over_and_over(void *tid)
{
    for (uint64_t random = *(pid_t *)tid == child; !done; clock_sleep(50 * MICROSECOND)) {
        struct park park;
        uint64_t ip;
        if (!park_request(&park, child, *(pid_t *)tid))
            continue;
        if (random_next(&random) % 4)
            parks += park_wait(&park, &ip);
        park_release(&park);
    }
    return NULL;
}

TEST(parallel_parks_lose_no_signal)
{
    spawn_runners();
    pthread_t parkers[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&parkers[i], NULL, park_over_and_over, &tids[i]);
    for (int i = 0; i < SIGNALS; i++, clock_sleep(20 * MICROSECOND))
        assert_eventually(sigqueue(child, SIGRTMIN, (union sigval){.sival_int = 3}) == 0);
    done = true;
    for (int i = 0; i < 2; i++)
        pthread_join(parkers[i], NULL);
    assert_eventually(counts->signals == SIGNALS);
    assert_int_equal(counts->signal_sum, 3 * SIGNALS);
    assert_true(parks > 0);
}

TEST(passes_on_a_signal_that_came_first)
{
    spawn_runners();
    /* park_request(), with the signal between its two steps. */
    struct park park = {.pid = child, .tid = tids[1]};
    assert_int_equal(ptrace(PTRACE_SEIZE, park.tid, 0, 0), 0);
    tgkill(child, park.tid, SIGRTMIN);
    assert_eventually(state_of(child, park.tid) == 't');
    ptrace(PTRACE_INTERRUPT, park.tid, 0, 0);
    uint64_t ip;
    assert_false(park_wait(&park, &ip));
    park_release(&park);
    assert_eventually(counts->signals == 1);
    assert_runs(1);
}

TEST(a_group_stop_stays_a_stop)
{
    spawn_runners();
    struct park park;
    park_now(&park, child, tids[1]);
    send_signal(child, SIGSTOP);
    assert_eventually(state_of(child, child) == 'T');
    park_release(&park);
    assert_eventually(state_of(child, tids[1]) == 'T');

    uint64_t ip;
    assert_true(park_request(&park, child, tids[1]));
    assert_false(park_wait(&park, &ip));
    park_release(&park);
    assert_eventually(state_of(child, tids[1]) == 'T');
    send_signal(child, SIGCONT);
    assert_runs(1);
}

TEST(a_kill_while_parked_leaves_the_status_for_launch_wait)
{
    for (int i = 0; i < 2; i++) {
        spawn_runners();
        struct park park;
        park_now(&park, child, tids[i]);
        send_signal(child, SIGKILL);
        park_release(&park);
        assert_eventually(status_number(child, "Threads:") == 1);
        assert_int_equal(launch_wait(child), 128 + SIGKILL);
        child = 0;
        end_child();
    }
}

TEST(an_exec_while_parked_goes_through)
{
    for (int i = 0; i < 2; i++) {
        spawn_runners();
        struct park park;
        park_now(&park, child, tids[i]);
        say(0);
        assert_eventually(state_of(child, tids[i]) != 't');
        park_release(&park);
        assert_int_equal(reap_child(), W_EXITCODE(7, 0));
        end_child();
    }
}

static void wait_for_own_child(void)
{
    int status;
    say(fork_lingering());
    wait(&status);
    say(status);
}

TEST(a_killed_process_goes_back_to_its_own_parent)
{
    spawn(wait_for_own_child);
    pid_t target = hear();
    struct park park;
    park_now(&park, target, target);
    send_signal(target, SIGKILL);
    park_release(&park);
    assert_int_equal(hear(), SIGKILL);
}

static void sleep_uninterruptibly(void)
{
    if (syscall(SYS_clone, CLONE_VFORK | SIGCHLD, NULL, NULL, NULL, 0) == 0) {
        say(0);
        await_cue();
        clock_sleep(50 * MILLISECOND);
        syscall(SYS_exit, 0);
    }
    run_laps(0);
}

TEST(gives_up_on_a_late_thread_and_still_detaches)
{
    spawn(sleep_uninterruptibly);
    hear();
    struct park park;
    uint64_t ip;
    assert_true(park_request(&park, child, child));
    assert_false(park_wait(&park, &ip));
    say(0);
    park_release(&park);
    assert_int_equal(status_number(child, "TracerPid:"), 0);
    assert_runs(0);
}

TEST(the_death_of_the_parker_frees_the_thread)
{
    spawn_runners();
    pid_t parker = fork();
    if (parker == 0) {
        struct park park;
        uint64_t ip;
        _exit(park_request(&park, child, tids[1]) && park_wait(&park, &ip) ? 0 : 1);
    }
    assert_int_equal(launch_wait(parker), 0);
    assert_runs(1);
}

int main(void)
{
    counts = mmap(NULL, sizeof(*counts), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const struct CMUnitTest tests[] = {
        CASE(stops_one_thread_until_released),
        CASE(parallel_parks_lose_no_signal),
        CASE(passes_on_a_signal_that_came_first),
        CASE(a_group_stop_stays_a_stop),
        CASE(a_kill_while_parked_leaves_the_status_for_launch_wait),
        CASE(an_exec_while_parked_goes_through),
        CASE(a_killed_process_goes_back_to_its_own_parent),
        CASE(gives_up_on_a_late_thread_and_still_detaches),
        CASE(the_death_of_the_parker_frees_the_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
