#include "cli/record_choice.h"

#include "unit/unit.h"

static void add(process_vec *processes, const char *name, const char *executable,
                const char *cgroup)
{
    vec_push(processes, (struct process_entry){
                            .pid = (pid_t)processes->count + 1,
                            .name = xstrdup(name),
                            .executable = xstrdup(executable),
                            .cgroups = xasprintf("0::%s\n", cgroup),
                        });
}

static struct error *choose(const char *cgroup, const char *name, process_vec *processes)
{
    struct record_options options = {
        .cgroups = {.items = &cgroup, .count = cgroup != NULL},
        .names = {.items = &name, .count = name != NULL},
    };
    return record_choose(&options, processes);
}

/* `expected` is the pids that are chosen, or a part of the error. */
static void assert_chooses(const char *cgroup, const char *name, const char *expected)
{
    process_vec processes = {0};
    add(&processes, "nginx", "/usr/sbin/nginx", "/web.slice/nginx.service");
    add(&processes, "worker", "/opt/shop/inventory-service-v2", "/web.slice/shop.service");
    add(&processes, "nginx", "/usr/sbin/nginx", "/other.slice");
    struct error *error = choose(cgroup, name, &processes);
    char pids[4] = "";
    for (size_t i = 0; i < processes.count; i++)
        pids[i] = (char)('0' + processes.items[i].pid);
    if (error)
        assert_contains(error_text(error), expected);
    else
        assert_string_equal(pids, expected);
    error_free(error);
    process_list_free(&processes);
}

static void chooses_by_cgroup_and_by_name(void **state)
{
    (void)state;
    assert_chooses("/web.slice", NULL, "12");
    assert_chooses("web.slice/shop.service", NULL, "2");
    assert_chooses(NULL, "nginx", "13");
    assert_chooses("/web.slice", "nginx", "1");
    assert_chooses(NULL, "^worker$", "2");
    assert_chooses(NULL, "^inventory-service-v2$", "2");
    assert_chooses(NULL, "/opt/shop/", "2");
    assert_chooses(NULL, "sbin", "matches 'sbin'");
    assert_chooses("/web", NULL, "is in the cgroup /web;");
    assert_chooses("/other.slice", "worker", "in that cgroup");
    assert_chooses("//", NULL, "every process");
}

static void refuses_too_many(void **state)
{
    (void)state;
    process_vec processes = {0};
    while (processes.count < MOST_TARGETS)
        add(&processes, "a", "/a", "/");
    assert_ok(choose(NULL, "a", &processes));
    add(&processes, "a", "/a", "/");
    assert_fails_with(choose(NULL, "a", &processes), "33 processes match");
    process_list_free(&processes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chooses_by_cgroup_and_by_name),
        cmocka_unit_test(refuses_too_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
