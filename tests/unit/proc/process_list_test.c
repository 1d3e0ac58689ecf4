#include "proc/process_list.h"

#include "unit/proc/child.h"

static bool is_listed(pid_t pid)
{
    process_vec processes = {0};
    assert_ok(process_list_take(&processes));
    bool found = false;
    vec_for_each (entry, &processes)
        found |= entry->pid == pid;
    process_list_free(&processes);
    return found;
}

/* A copy of this program, which becomes sleep(1) when `go` is closed. */
static pid_t start_sleeper(int *go)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "a) (b\n");
        close(ends[1]);
        readable_within(ends[0], DEADLINE);
        execlp("sleep", "sleep", "60", NULL);
        _exit(1);
    }
    close(ends[0]);
    *go = ends[1];
    return pid;
}

static bool is_named(pid_t pid, const char *name)
{
    struct process_entry entry;
    bool found = process_entry_read(pid, &entry) && strcmp(entry.name, name) == 0;
    process_entry_free(&entry);
    return found;
}

static void lists_a_process_while_it_runs_another_program(void **state)
{
    (void)state;
    int go;
    pid_t pid = start_sleeper(&go);
    assert_eventually(is_named(pid, "a) (b\n"));
    assert_false(is_listed(pid));
    close(go);
    assert_eventually(is_named(pid, "sleep"));
    assert_true(is_listed(pid));

    struct process_entry entry;
    assert_true(process_entry_read(pid, &entry));
    assert_int_equal(entry.parent, getpid());
    assert_int_equal(entry.threads, 1);
    assert_true(ends_with(entry.executable, "/sleep"));
    assert_true(process_entry_in_cgroup(&entry, entry.cgroup));
    assert_true(process_is_alive(pid, entry.start_ticks));
    assert_false(process_is_alive(pid, entry.start_ticks + 1));

    siginfo_t end;
    kill(pid, SIGKILL);
    waitid(P_PID, pid, &end, WEXITED | WNOWAIT);
    assert_false(is_listed(pid) || process_is_alive(pid, entry.start_ticks));
    waitpid(pid, NULL, 0);
    process_entry_free(&entry);
}

static void leaves_out_the_caller_and_its_ancestors(void **state)
{
    (void)state;
    assert_false(is_listed(getpid()) || is_listed(getppid()) || is_listed(1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_a_process_while_it_runs_another_program),
        cmocka_unit_test(leaves_out_the_caller_and_its_ancestors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
