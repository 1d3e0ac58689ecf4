#include "proc/changes.h"

#include <sys/resource.h>

#include "unit/proc/child.h"

#define ANY (-1)

static struct process *process;
static struct changes *changes;
static change_vec seen;

static int clean_up(void **state)
{
    (void)state;
    changes_close(changes);
    process_close(process);
    changes = NULL;
    process = NULL;
    vec_free(&seen);
    end_child();
    return 0;
}

/* Takes only when the descriptor says so, as the event loop does. */
static bool take_within(int64_t time)
{
    if (!readable_within(changes_fd(changes), time))
        return false;
    change_vec taken = {0};
    changes_take(changes, false, &taken);
    vec_for_each (change, &taken)
        vec_push(&seen, *change);
    vec_free(&taken);
    return true;
}

static int times_seen(unsigned kind, pid_t id)
{
    int times = 0;
    vec_for_each (change, &seen)
        times += change->kind == kind && (id == ANY || change->id == id);
    return times;
}

static int threads_followed(void)
{
    return times_seen(CHANGE_THREAD_STARTED, ANY) - times_seen(CHANGE_THREAD_ENDED, ANY);
}

static void expect(unsigned kind, pid_t id)
{
    while (!times_seen(kind, id))
        assert_true(take_within(DEADLINE));
}

static void assert_falls_quiet(void)
{
    for (int takes = 0; take_within(50 * MILLISECOND); takes++)
        assert_true(takes < 10);
}

/* Starts following once `body` has said something. */
static void follow(void (*body)(void))
{
    spawn(body);
    hear();
    assert_ok(process_open(child, false, &process));
    assert_ok(changes_open(process, &changes));
    assert_true(take_within(DEADLINE));
}

static void wait_to_be_followed(void)
{
    say(0);
    await_cue();
}

static void map_code(int flags)
{
    AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY);
    if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | flags, fd, 0) == MAP_FAILED)
        _exit(1);
}

static void *live_until_cue(void *unused)
{
    say(gettid());
    await_cue();
    return unused;
}

static void one_thing_at_a_time(void)
{
    fork_lingering();
    start_thread(lingering_thread);
    wait_to_be_followed();
    prctl(PR_SET_NAME, "renamed");
    map_code(MAP_ANONYMOUS);
    wait_to_be_followed();
    pthread_join(start_thread(live_until_cue), NULL);
    await_cue();
    say(fork_lingering());
    await_cue();
    map_code(0);
}

TEST(reports_each_change_and_nothing_else)
{
    follow(one_thing_at_a_time);
    assert_int_equal(threads_followed(), 2);
    assert_int_equal(times_seen(CHANGE_FORKED, ANY), 0);
    seen.count = 0;
    say(0);
    hear();
    assert_falls_quiet();
    assert_int_equal(seen.count, 0);

    say(0);
    pid_t thread = hear();
    expect(CHANGE_THREAD_STARTED, thread);
    say(0);
    expect(CHANGE_THREAD_ENDED, thread);
    say(0);
    expect(CHANGE_FORKED, hear());
    assert_int_equal(times_seen(CHANGE_FORKED, ANY), 1);
    seen.count = 0;
    say(0);
    expect(CHANGE_CODE_MAPPED, ANY);
    assert_falls_quiet();
    assert_int_equal(seen.count, 1);
}

static void *fork_and_end(void *unused)
{
    say(fork_lingering());
    return unused;
}

static void *do_everything(void *unused)
{
    map_code(0);
    say(fork_lingering());
    start_thread(live_until_cue);
    return lingering_thread(unused);
}

static void act_in_the_gap(void)
{
    wait_to_be_followed();
    pthread_join(start_thread(fork_and_end), NULL);
    start_thread(do_everything);
}

TEST(finds_what_a_thread_made_before_it_was_followed)
{
    follow(act_in_the_gap);
    seen.count = 0;
    say(0);
    pid_t orphan = hear(), forked = hear(), thread = hear();
    expect(CHANGE_FORKED, orphan);
    expect(CHANGE_FORKED, forked);
    expect(CHANGE_THREAD_STARTED, thread);
    expect(CHANGE_CODE_MAPPED, ANY);
}

static const char *program;

static void *exec_on_cue(void *unused)
{
    wait_to_be_followed();
    dup2(line, STDIN_FILENO);
    execlp(program, "cat", NULL);
    return unused;
}

static void exec_in_main(void)
{
    start_thread(lingering_thread);
    exec_on_cue(NULL);
}

static void exec_in_thread(void)
{
    start_thread(exec_on_cue);
}

static void exec_in_new_thread(void)
{
    wait_to_be_followed();
    start_thread(exec_on_cue);
}

static void assert_follows_exec(void)
{
    expect(CHANGE_EXECED, ANY);
    assert_falls_quiet();
    assert_int_equal(threads_followed(), 1);
    assert_true(ends_with(process_executable(process), "cat"));
    seen.count = 0;
    send_signal(child, SIGKILL);
    expect(CHANGE_THREAD_ENDED, child);
    assert_falls_quiet();
    assert_int_equal(times_seen(CHANGE_EXECED, ANY), 0);
}

TEST(reports_exec_by_any_thread_setuid_or_not)
{
    shell("cp /bin/cat setuid-cat && chown 65534 setuid-cat && chmod u+s setuid-cat");
    const char *programs[] = {"cat", "./setuid-cat"};
    void (*bodies[])(void) = {exec_in_main, exec_in_thread, exec_in_new_thread};
    for (size_t i = 0; i < ARRAY_SIZE(programs) * ARRAY_SIZE(bodies); i++) {
        program = programs[i / ARRAY_SIZE(bodies)];
        follow(bodies[i % ARRAY_SIZE(bodies)]);
        say(0);
        if (bodies[i % ARRAY_SIZE(bodies)] == exec_in_new_thread)
            say(hear());
        assert_follows_exec();
        clean_up(NULL);
    }
}

static void overflow(void)
{
    wait_to_be_followed();
    for (int i = 0; i < 500; i++)
        prctl(PR_SET_NAME, "filler");
}

static void overflow_then_act(void)
{
    overflow();
    say(fork_lingering());
    start_thread(live_until_cue);
}

TEST(makes_up_for_lost_records)
{
    follow(overflow_then_act);
    seen.count = 0;
    say(0);
    pid_t forked = hear(), thread = hear();
    expect(CHANGE_FORKED, forked);
    assert_int_equal(times_seen(CHANGE_FORKED, 0), 0);
    expect(CHANGE_THREAD_STARTED, thread);
    expect(CHANGE_CODE_MAPPED, ANY);
    assert_int_equal(times_seen(CHANGE_EXECED, ANY), 0);
}

static void overflow_then_exec(void)
{
    overflow();
    program = "cat";
    exec_on_cue(NULL);
}

TEST(finds_an_exec_whose_record_was_lost)
{
    follow(overflow_then_exec);
    say(0);
    say(hear());
    assert_eventually(ends_with(process_executable(process), "cat"));
    assert_follows_exec();
}

static void lose_main_thread(void)
{
    program = "cat";
    wait_to_be_followed();
    start_thread(exec_on_cue);
    end_this_thread();
}

TEST(an_ended_main_thread_is_no_exec_and_no_spin)
{
    follow(lose_main_thread);
    say(0);
    hear();
    expect(CHANGE_THREAD_ENDED, child);
    assert_falls_quiet();
    assert_int_equal(times_seen(CHANGE_EXECED, ANY), 0);
    assert_int_equal(threads_followed(), 1);
    say(0);
    assert_follows_exec();
}

/* Starts up to two more of its kind while its seed allows, and stays or goes. */
static void *branch(void *seed)
{
    uint64_t random = (uint64_t)seed, depth = random & 0xf;
    for (int i = 0; i < 2 && depth > 0; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, branch, (void *)(random_next(&random) << 4 | (depth - 1)));
    }
    clock_sleep(random_next(&random) % MILLISECOND);
    say(0);
    return random_next(&random) % 2 ? lingering_thread(NULL) : NULL;
}

static void grow_tree_of_threads(void)
{
    wait_to_be_followed();
    branch((void *)0x5eed6);
}

TEST(ends_up_with_the_true_threads_after_churn)
{
    follow(grow_tree_of_threads);
    say(0);
    for (int i = 0; i < (2 << 6) - 1; i++) {
        hear();
        take_within(0);
    }
    while (take_within(200 * MILLISECOND))
        continue;
    tid_vec tids = {0};
    process_threads(process, &tids);
    assert_int_equal(threads_followed(), tids.count);
    vec_for_each (tid, &tids)
        assert_int_equal(times_seen(CHANGE_THREAD_STARTED, *tid), 1);
    vec_free(&tids);
}

/* Not under the sanitizers, whose threads are heavy. */
static void run_crowd(void)
{
    dup2(line, STDOUT_FILENO);
    execl("./crowd", "crowd", NULL);
}

TEST(follows_no_more_than_the_limit)
{
    shell("echo 'int main() { long t, a[8]; pthread_attr_init(a);"
          "pthread_attr_setstacksize(a, 65536L); for (int i = 0; i < 4200; i++)"
          "pthread_create(&t, a, pause, 0L); write(1, &t, 8); pause(); }' |"
          "cc -std=gnu99 -w -include unistd.h -pthread -x c -o crowd -");
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max = MAX(files.rlim_max, 2 * CHANGES_MAX_THREADS);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &files), 0);
    follow(run_crowd);
    assert_falls_quiet();
    assert_int_equal(threads_followed(), CHANGES_MAX_THREADS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(reports_each_change_and_nothing_else),
        CASE(finds_what_a_thread_made_before_it_was_followed),
        CASE(reports_exec_by_any_thread_setuid_or_not),
        CASE(makes_up_for_lost_records),
        CASE(finds_an_exec_whose_record_was_lost),
        CASE(an_ended_main_thread_is_no_exec_and_no_spin),
        CASE(ends_up_with_the_true_threads_after_churn),
        CASE(follows_no_more_than_the_limit),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
