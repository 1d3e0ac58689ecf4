#include "proc/launch.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

#include "proc/maps.h"
#include "unit/proc/child.h"

#define COMMAND(...) ((char *[]){__VA_ARGS__, NULL})

static int clean_up(void **state)
{
    (void)state;
    end_child();
    return 0;
}

static int finish(void)
{
    launch_release(child);
    int status = launch_wait(child);
    child = 0;
    return status;
}

static int run(char *const argv[])
{
    assert_ok(launch_start(argv, &child));
    return finish();
}

static int count_free_debug_registers(void)
{
    struct perf_event_attr watchpoint = {
        .size = sizeof(watchpoint),
        .type = PERF_TYPE_BREAKPOINT,
        .bp_type = HW_BREAKPOINT_W,
        .bp_addr = 4096,
        .bp_len = 8,
        .exclude_kernel = 1,
    };
    int fds[4], count = 0;
    while (count < 4 &&
           (fds[count] = syscall(SYS_perf_event_open, &watchpoint, child, -1, -1, 0)) >= 0)
        count++;
    for (int i = 0; i < count; i++)
        close(fds[i]);
    return count;
}

static bool has_mapped(const char *name)
{
    struct process *process;
    mapping_vec mappings = {0};
    assert_ok(process_open(child, getpid(), &process));
    assert_ok(maps_read_code(process, &mappings));
    bool found = false;
    vec_for_each (mapping, &mappings)
        found |= strstr(mapping->path, name) != NULL;
    vec_free(&mappings);
    process_close(process);
    return found;
}

/* `./linked` needs a library whose constructor runs `statements`, and makes a file in its own. */
static void build_linked(const char *statements)
{
    AUTO_FREE char *script =
        xasprintf("rm -f ran && echo '__attribute__((constructor)) void early(void) { %s; }' |"
                  "cc -include signal.h -include unistd.h -shared -fPIC -x c -o libearly.so - &&"
                  "echo '__attribute__((constructor)) void own(void) { creat(\"ran\", 0600); }"
                  "int main(void) { return 5; }' |"
                  "cc -include fcntl.h -x c -o linked - -Wl,--no-as-needed,-rpath,$PWD -L. -learly",
                  statements);
    shell(script);
}

TEST(stops_with_libraries_loaded_and_no_own_code_run)
{
    build_linked("signal(SIGUSR1, SIG_IGN); raise(SIGUSR1)");
    assert_ok(launch_start(COMMAND("./linked"), &child));
    assert_true(has_mapped("libearly.so"));
    assert_true(has_mapped("libc."));
    assert_int_equal(access("ran", F_OK), -1);
    assert_true(count_free_debug_registers() >= 3);
    assert_int_equal(finish(), 5);
    assert_int_equal(access("ran", F_OK), 0);
}

TEST(a_static_program_keeps_every_debug_register)
{
    shell("echo 'int main(void) { return 6; }' | cc -static -x c -o static -");
    assert_ok(launch_start(COMMAND("./static"), &child));
    assert_int_equal(count_free_debug_registers(), 4);
    assert_int_equal(finish(), 6);
}

TEST(runs_scripts_and_gives_the_status_of_a_shell)
{
    shell("printf '#!/bin/sh\\nexit $1\\n' >script && chmod +x script");
    assert_int_equal(run(COMMAND("./script", "9")), 9);
    assert_int_equal(run(COMMAND("sh", "-c", "kill -TERM $$")), 128 + SIGTERM);
    signal(SIGCHLD, SIG_IGN);
    assert_int_equal(run(COMMAND("false")), 1);
}

TEST(a_setuid_command_changes_user)
{
    shell("cp /bin/sh setuid-sh && chown 65534 setuid-sh && chmod u+s setuid-sh");
    assert_int_equal(run(COMMAND("./setuid-sh", "-pc", "test $(id -u) = 65534")), 0);
}

TEST(follows_an_exec_made_while_loading)
{
    build_linked("execlp(\"sh\", \"sh\", \"-c\", \"exit 8\", NULL)");
    assert_int_equal(run(COMMAND("./linked")), 8);
}

TEST(explains_a_command_that_never_starts)
{
    pid_t pid;
    assert_fails_with(launch_start(COMMAND("no-such-command"), &pid), "No such file");
    build_linked("raise(SIGTRAP)");
    assert_fails_with(launch_start(COMMAND("./linked"), &pid), "died of signal 5");
    shell("rm libearly.so");
    assert_fails_with(launch_start(COMMAND("./linked"), &pid), "status 127 while loading");
    shell("chmod -x linked");
    assert_fails_with(launch_start(COMMAND("./linked"), &pid), "Permission denied");
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

TEST(abort_leaves_nothing)
{
    pid_t pid;
    assert_ok(launch_start(COMMAND("touch", "aborted"), &pid));
    launch_abort(pid);
    assert_int_equal(kill(pid, 0), -1);
    assert_int_equal(access("aborted", F_OK), -1);
}

static void launch_and_die(void)
{
    pid_t pid;
    if (launch_start(COMMAND("sh", "-c", "sleep 0.1; touch survived"), &pid) == NULL)
        launch_release(pid);
    raise(SIGKILL);
}

TEST(a_released_command_outlives_us)
{
    spawn(launch_and_die);
    assert_int_equal(reap_child(), SIGKILL);
    assert_eventually(access("survived", F_OK) == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(stops_with_libraries_loaded_and_no_own_code_run),
        CASE(a_static_program_keeps_every_debug_register),
        CASE(runs_scripts_and_gives_the_status_of_a_shell),
        CASE(a_setuid_command_changes_user),
        CASE(follows_an_exec_made_while_loading),
        CASE(explains_a_command_that_never_starts),
        CASE(abort_leaves_nothing),
        CASE(a_released_command_outlives_us),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
