#include "proc/process.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/ptrace.h>

#include "unit/proc/child.h"

static struct process *process;

static int clean_up(void **state)
{
    (void)state;
    process_close(process);
    process = NULL;
    end_child();
    return 0;
}

static void open_child(void (*body)(void))
{
    spawn(body);
    assert_ok(process_open(child, 0, &process));
}

static void *tell_tid(void *unused)
{
    say(gettid());
    return lingering_thread(unused);
}

static void two_threads(void)
{
    prctl(PR_SET_NAME, ") Z\nTgid:\t1"); /* reads like fields of `stat` and `status` */
    start_thread(tell_tid);
}

TEST(refuses_ids_that_are_no_other_process)
{
    assert_fails_with(process_open(INT32_MAX, 0, &process), "no process has pid");
    assert_fails_with(process_open(0, 0, &process), "no process has pid");
    assert_fails_with(process_open(-1, 0, &process), "no process has pid");
    assert_fails_with(process_open(getpid(), 0, &process), "racewatch itself");
    spawn(two_threads);
    AUTO_FREE char *remedy = xasprintf("use -p %d", child);
    assert_fails_with(process_open(hear(), 0, &process), remedy);
}

TEST(refuses_a_kernel_thread)
{
    AUTO_FREE char *name = procfs_read(AT_FDCWD, "/proc/2/comm");
    if (!name || strcmp(name, "kthreadd\n") != 0)
        skip(); /* a pid namespace has none */
    assert_fails_with(process_open(2, 0, &process), "kernel thread");
}

static void lose_main_thread(void)
{
    start_thread(lingering_thread);
    end_this_thread();
}

TEST(tells_an_ended_main_thread_from_a_zombie)
{
    spawn(lose_main_thread);
    assert_eventually(state_of(child, child) == 'Z');
    assert_ok(process_open(child, 0, &process));
    assert_true(process_has_lost_main_thread(process));
    assert_non_null(process_executable(process));
    send_signal(child, SIGKILL);
    assert_eventually(status_number(child, "Threads:") == 1);
    assert_fails_with(process_open(child, 0, &process), "zombie");
}

static void run_32_bit(void)
{
    fcntl(line, F_SETFD, FD_CLOEXEC);
    execl("./pause32", "pause32", NULL);
}

TEST(refuses_a_32_bit_process)
{
    shell("echo '.globl _start; _start: mov $29, %eax; int $0x80' |"
          "cc -m32 -static -nostdlib -x assembler -o pause32 -");
    spawn(run_32_bit);
    assert_true(readable_within(line, DEADLINE));
    assert_fails_with(process_open(child, 0, &process), "32-bit");
}

static void open_parent_as_nobody(void)
{
    become_nobody();
    struct error *error = process_open(getppid(), 0, &process);
    say(error && strstr(error_text(error), "run racewatch as root"));
}

TEST(asks_for_root_when_it_may_not_read)
{
    spawn(open_parent_as_nobody);
    assert_true(hear());
}

TEST(sees_a_foreign_tracer_come_and_go)
{
    open_child(NULL);
    pid_t tracer = fork();
    if (tracer == 0) {
        ptrace(PTRACE_SEIZE, child, 0, 0);
        linger();
    }
    assert_eventually(process_foreign_tracer(process) == tracer);
    struct process *second;
    assert_fails_with(process_open(child, getpid(), &second), "detach it first");
    send_signal(tracer, SIGKILL);
    waitpid(tracer, NULL, 0);
    assert_int_equal(process_foreign_tracer(process), 0);
}

TEST(lets_its_own_tracing_pass_on_request)
{
    spawn(NULL);
    assert_int_equal(ptrace(PTRACE_SEIZE, child, 0, 0), 0);
    assert_fails_with(process_open(child, 0, &process), "is traced");
    assert_ok(process_open(child, getpid(), &process));
}

static atomic_int seizures;

static void *seize_and_end(void *unused)
{
    seizures += ptrace(PTRACE_SEIZE, child, 0, 0) == 0;
    return unused;
}

static void *start_brief_tracers(void *unused)
{
    for (int i = 0; i < 1000; i++)
        pthread_join(start_thread(seize_and_end), NULL);
    return unused;
}

TEST(own_tracers_that_have_just_gone_are_not_foreign)
{
    open_child(NULL);
    pthread_t starter = start_thread(start_brief_tracers);
    int mistakes = 0;
    for (; pthread_tryjoin_np(starter, NULL) != 0; sched_yield())
        mistakes += process_foreign_tracer(process) != 0;
    assert_true(seizures > 0);
    assert_int_equal(mistakes, 0);
}

TEST(describes_a_process_until_it_ends)
{
    static const char text[] = "the same in the child";
    open_child(two_threads);
    pid_t second = hear();
    tid_vec tids = {0};
    char copy[sizeof(text)];
    AUTO_FREE char *self = procfs_link(AT_FDCWD, "/proc/self/exe");

    process_threads(process, &tids);
    assert_int_equal(tids.count, 2);
    assert_memory_equal(tids.items, ((pid_t[]){child, second}), 2 * sizeof(pid_t));
    assert_string_equal(process_executable(process), self);
    assert_true(process_read(process, (uint64_t)text, copy, sizeof(copy)));
    assert_string_equal(copy, text);
    assert_false(process_read(process, 0, copy, 1));
    assert_in_range(process_cpu_ns(process), 1, DEADLINE);
    assert_false(process_has_shadow_stack(process));
    assert_false(readable_within(process_exit_fd(process), 0));

    send_signal(child, SIGKILL);
    assert_true(readable_within(process_exit_fd(process), DEADLINE));
    process_threads(process, &tids);
    assert_int_equal(tids.count, 0);
    assert_null(process_executable(process));
    assert_false(process_read(process, (uint64_t)text, copy, sizeof(copy)));
    vec_free(&tids);
}

static void live_in_jail(void)
{
    if (chroot("jail") != 0 || setgroups(2, (gid_t[]){4320, 4321}) != 0)
        _exit(1);
    become_nobody();
    say(0);
}

static bool owner_opens(const char *path)
{
    AUTO_CLOSE int fd = process_open_as_owner(process, path);
    char byte;
    return fd >= 0 && read(fd, &byte, 1) == 1;
}

TEST(opens_only_what_the_owner_could)
{
    shell("echo >outside && mkdir jail jail/closed && cd jail && mkfifo fifo &&"
          "for f in public secret shared closed/public; do echo >$f; done &&"
          "chmod 640 secret shared && chgrp 4321 shared && chmod 700 closed &&"
          "ln -s /public absolute && ln -s ../outside escape");
    open_child(live_in_jail);
    hear();
    assert_true(owner_opens("/public"));
    assert_true(owner_opens("/shared"));
    assert_true(owner_opens("/absolute"));
    const char *refused[] = {"/secret", "/closed/public", "/escape", "../outside", "/fifo", "/"};
    for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
        assert_int_equal(process_open_as_owner(process, refused[i]), -1);

    AUTO_CLOSE int still_root = open("jail/secret", O_RDONLY);
    assert_true(still_root >= 0);
    assert_int_equal(prctl(PR_GET_DUMPABLE), 1);
}

TEST(a_root_owner_opens_any_file_but_those_of_proc)
{
    shell("echo >private && chown 4321 private && chmod 600 private");
    open_child(NULL);
    AUTO_FREE char *path = xasprintf("%s/private", scratch);
    assert_true(owner_opens(path));
    assert_int_equal(process_open_as_owner(process, "/proc/self/status"), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(refuses_ids_that_are_no_other_process),
        CASE(refuses_a_kernel_thread),
        CASE(tells_an_ended_main_thread_from_a_zombie),
        CASE(refuses_a_32_bit_process),
        CASE(asks_for_root_when_it_may_not_read),
        CASE(sees_a_foreign_tracer_come_and_go),
        CASE(lets_its_own_tracing_pass_on_request),
        CASE(describes_a_process_until_it_ends),
        CASE(opens_only_what_the_owner_could),
        CASE(a_root_owner_opens_any_file_but_those_of_proc),
        CASE(own_tracers_that_have_just_gone_are_not_foreign),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
