#include "proc/follow/changes.h"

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

static void take(bool lasting_only)
{
    change_vec taken = {0};
    changes_take(changes, lasting_only, &taken);
    vec_for_each (change, &taken)
        vec_push(&seen, *change);
    vec_free(&taken);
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
    assert_eventually((take(false), times_seen(kind, id)));
}

/* Long enough for every change to show. */
static void take_the_rest(void)
{
    for (int takes = 0; takes < 6; takes++) {
        clock_sleep(60 * MILLISECOND);
        take(false);
    }
}

/* Starts following once `body` has said something. */
static void follow_with_perf_sideband(void (*body)(void), int64_t sideband_ns)
{
    spawn(body);
    hear();
    assert_ok(process_open(child, 0, &process));
    assert_ok(changes_open(process, sideband_ns, &changes));
    take(false);
}

static void follow(void (*body)(void))
{
    follow_with_perf_sideband(body, 0);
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
    seen.count = 0;
    say(0);
    hear();
    take_the_rest();
    assert_int_equal(seen.count, 0);

    say(0);
    pid_t thread = hear();
    expect(CHANGE_THREAD_STARTED, thread);
    say(0);
    expect(CHANGE_THREAD_ENDED, thread);
    say(0);
    seen.count = 0;
    hear(); /* a fork is no thread */
    say(0);
    expect(CHANGE_CODE_MAPPED, ANY);
    take_the_rest();
    assert_int_equal(seen.count, 1);
}

static void swap_one_file_for_another(void)
{
    void *place = NULL;
    for (const char *const *name = (const char *[]){"/bin/cat", "/bin/sh", NULL}; *name; name++) {
        AUTO_CLOSE int fd = open(*name, O_RDONLY);
        place = mmap(place, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | (place ? MAP_FIXED : 0), fd, 0);
        wait_to_be_followed();
    }
}

TEST(notices_code_replaced_by_as_much_other_code)
{
    follow(swap_one_file_for_another);
    assert_false(changes_code_has_gone(changes));
    seen.count = 0;
    say(0);
    hear();
    assert_true(changes_code_has_gone(changes));
    take(false);
    assert_int_equal(times_seen(CHANGE_CODE_MAPPED, ANY), 1);
    assert_false(changes_code_has_gone(changes));

    end_child();
    assert_false(changes_code_has_gone(changes));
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
    take_the_rest();
    assert_int_equal(threads_followed(), 1);
    assert_int_equal(times_seen(CHANGE_EXECED, ANY), 1);
    assert_true(ends_with(process_executable(process), "cat"));
    seen.count = 0;
    send_signal(child, SIGKILL);
    take(false);
    assert_eventually(process_has_ended(process));
    take(false);
    assert_int_equal(seen.count, 0);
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

TEST(a_perf_sideband_tells_of_an_exec_at_once_and_then_closes)
{
    program = "cat";
    follow_with_perf_sideband(exec_in_main, DEADLINE);
    say(0);
    while (!times_seen(CHANGE_EXECED, ANY)) {
        assert_true(readable_within(changes_fd(changes), DEADLINE));
        take(false);
    }
    clean_up(NULL);
    follow_with_perf_sideband(exec_in_main, 1);
    assert_int_equal(changes_fd(changes), -1);
}

static void lose_main_thread(void)
{
    program = "cat";
    wait_to_be_followed();
    start_thread(exec_on_cue);
    end_this_thread();
}

TEST(an_ended_main_thread_is_no_exec)
{
    follow(lose_main_thread);
    say(0);
    hear();
    expect(CHANGE_MAIN_ENDED, child);
    take_the_rest();
    assert_int_equal(times_seen(CHANGE_MAIN_ENDED, ANY), 1);
    assert_int_equal(times_seen(CHANGE_EXECED, ANY), 0);
    const char *there;
    assert_true(process_read(process, (uint64_t)&program, &there, sizeof(there)));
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
        take(i % 2);
    }
    take_the_rest();
    tid_vec tids = {0};
    process_threads(process, &tids);
    assert_eventually((take(false), threads_followed() == (int)tids.count));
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

TEST(says_when_the_threads_pass_the_limit)
{
    shell("echo 'int main() { long t, a[8]; pthread_attr_init(a); write(1, &t, 8); read(1, &t, 8);"
          "pthread_attr_setstacksize(a, 65536L); for (int i = 0; i < 8200; i++)"
          "pthread_create(&t, a, pause, 0L); write(1, &t, 8); pause(); }' |"
          "cc -std=gnu99 -w -include unistd.h -pthread -x c -o crowd -");
    follow(run_crowd);
    say(0);
    hear();
    expect(CHANGE_OVERGROWN, 8201);
    assert_int_equal(threads_followed(), PROCESS_MOST_THREADS);
    struct process *refused;
    assert_fails_with(process_open(child, 0, &refused), "has 8201 threads");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(reports_each_change_and_nothing_else),
        CASE(notices_code_replaced_by_as_much_other_code),
        CASE(reports_exec_by_any_thread_setuid_or_not),
        CASE(a_perf_sideband_tells_of_an_exec_at_once_and_then_closes),
        CASE(an_ended_main_thread_is_no_exec),
        CASE(ends_up_with_the_true_threads_after_churn),
        CASE(says_when_the_threads_pass_the_limit),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
