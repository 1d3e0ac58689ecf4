#include "proc/follow/fork_tracker.h"

#include <sched.h>

#include "unit/proc/child.h"

static struct process *process;
static struct fork_tracker tracker;
static tid_vec found;
static unsigned running;

static int clean_up(void **state)
{
    (void)state;
    fork_tracker_close(&tracker);
    process_close(process);
    vec_free(&found);
    running = 0;
    end_child();
    return 0;
}

/* `body` says something and awaits a cue, and only then forks. */
static void follow(void (*body)(void))
{
    spawn(body);
    hear();
    assert_ok(process_open(child, 0, &process));
    assert_ok(fork_tracker_open(&tracker, process));
    say(0);
}

static void look(void)
{
    fork_tracker_look(&tracker);
    vec_for_each (id, &tracker.found)
        vec_push(&found, *id);
    running += tracker.running;
}

static bool was_found(pid_t wanted)
{
    vec_for_each (id, &found) {
        if (*id == wanted)
            return true;
    }
    return false;
}

static void wait_to_be_followed(void)
{
    say(0);
    await_cue();
}

static int sleep_on(void *unused)
{
    (void)unused;
    return poll(&(struct pollfd){.fd = line}, 1, -1);
}

static int run_on(void *unused)
{
    (void)unused;
    while (poll(&(struct pollfd){.fd = line}, 1, 0) == 0)
        continue;
    return 0;
}

static pid_t borrow_memory(int (*body)(void *))
{
    static _Alignas(16) char stack[1 << 16];
    return clone(body, stack + sizeof(stack), CLONE_VM | SIGCHLD, NULL);
}

static void fork_in_every_way(void)
{
    fork_lingering();
    wait_to_be_followed();
    say(fork_lingering());
    if (fork() == 0) {
        setsid();
        say(fork_lingering());
        _exit(0);
    }
    wait(NULL);
    say(borrow_memory(sleep_on));
    start_thread(lingering_thread);
    if (fork() == 0) {
        dup2(line, STDIN_FILENO);
        execlp("sh", "sh", "-c", "echo 1234567 >&0; read -r line", NULL);
    }
}

TEST(finds_each_new_copy_of_the_code_once)
{
    follow(fork_in_every_way);
    pid_t forked = hear(), daemon = hear(), borrower = hear();
    hear();
    assert_eventually(state_of(borrower, borrower) == 'S');
    pid_t sibling = fork_lingering();
    for (int looks = 0; looks < 3; looks++)
        look();
    send_signal(sibling, SIGKILL);
    waitpid(sibling, NULL, 0);
    assert_true(was_found(forked) && was_found(daemon));
    assert_int_equal(found.count, 2);
}

static void have_a_busy_grandchild(void)
{
    wait_to_be_followed();
    if (fork() != 0)
        return;
    if (fork() == 0)
        _exit(run_on(NULL));
    say(getpid());
}

TEST(counts_those_that_run)
{
    follow(have_a_busy_grandchild);
    pid_t parent = hear();
    assert_eventually(state_of(parent, parent) == 'S');
    look();
    assert_int_equal(found.count, 2);
    assert_int_equal(running, 1);
}

static void lend_memory(void)
{
    wait_to_be_followed();
    say(borrow_memory(run_on));
}

TEST(gives_one_that_borrows_memory_until_the_next_look_to_exec)
{
    follow(lend_memory);
    pid_t borrower = hear();
    look();
    assert_int_equal(found.count, 0);
    look();
    assert_true(was_found(borrower));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(finds_each_new_copy_of_the_code_once, clean_up),
        cmocka_unit_test_teardown(counts_those_that_run, clean_up),
        cmocka_unit_test_teardown(gives_one_that_borrows_memory_until_the_next_look_to_exec,
                                  clean_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
