#include "program/stack_scan.h"

#include "program/function_scan.h"
#include "unit/proc/child.h"

/* The sanitizer would move their frames off the stack. */
#define PLAIN __attribute__((noinline, no_sanitize("address")))

static volatile int calls;

static PLAIN void leaf(void)
{
    calls++;
}

static PLAIN void ran_earlier(void)
{
    leaf();
    calls++;
}

static PLAIN void never_runs(void)
{
    leaf();
    calls--;
}

/* Far enough down that waiting does not write over what its callee leaves. */
static PLAIN void go_deep(void)
{
    volatile char frame[10000];
    for (size_t i = 0; i < sizeof(frame); i++)
        frame[i] = 1;
    if (calls >= 0)
        ran_earlier();
    else
        never_runs();
    calls++;
}

static PLAIN void *waits(void *unused)
{
    say(gettid()); /* which also binds what it calls */
    await_cue();
    go_deep();
    say(0);
    await_cue();
    return unused;
}

static void start_waiting(void)
{
    start_thread(waits);
    pause();
}

static bool names(const function_ref_vec *found, const void *code)
{
    vec_for_each (function, found) {
        const struct module *module = function->module->module;
        if (module->functions[function->number].start + module->bias == (uintptr_t)code)
            return true;
    }
    return false;
}

TEST(a_sleeping_thread_shows_where_it_waits_and_what_it_ran_before)
{
    spawn(start_waiting);
    pid_t tid = (pid_t)hear();
    say(0);
    hear();
    assert_eventually(state_of(child, tid) == 'S');

    struct process *process;
    module_vec modules = {0};
    assert_ok(process_open(child, 0, &process));
    modules_refresh(&modules, process, NULL);
    struct function_scanner functions = {
        .process = process,
        .options = &(struct sampler_options){.no_uprobes = true}, /* it seems to check itself */
        .modules = &modules,
        .stats = &(struct stats){0},
    };
    vec_for_each (module, &modules)
        function_scanner_add_module(&functions, *module);

    function_ref_vec found = {0};
    struct stack_scanner scanner = {.process = process, .modules = &modules};
    stack_scan(&scanner, &found);
    assert_true(names(&found, waits));
    assert_true(names(&found, ran_earlier));
    assert_false(names(&found, never_runs));

    end_child();
    found.count = 0;
    stack_scan(&scanner, &found);
    assert_int_equal(found.count, 0);

    vec_free(&found);
    modules_free(&modules);
    process_close(process);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sleeping_thread_shows_where_it_waits_and_what_it_ran_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
