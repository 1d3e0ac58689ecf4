#include "cli/record_choice.h"

#include "unit/unit.h"

static void add(census_vec *census, const char *name, const char *executable, const char *cgroup)
{
    vec_push(census, (struct census_entry){
                         .pid = (pid_t)census->count + 1,
                         .name = xstrdup(name),
                         .executable = xstrdup(executable),
                         .cgroups = xasprintf("0::%s\n", cgroup),
                     });
}

static struct error *choose(const char *cgroup, const char *name, census_vec *census)
{
    struct record_options options = {
        .cgroups = {.items = &cgroup, .count = cgroup != NULL},
        .names = {.items = &name, .count = name != NULL},
    };
    return record_choose(&options, census);
}

/* `expected` is the pids that are chosen, or a part of the error. */
static void assert_chooses(const char *cgroup, const char *name, const char *expected)
{
    census_vec census = {0};
    add(&census, "nginx", "/usr/sbin/nginx", "/web.slice/nginx.service");
    add(&census, "worker", "/opt/shop/inventory-service-v2", "/web.slice/shop.service");
    add(&census, "nginx", "/usr/sbin/nginx", "/other.slice");
    struct error *error = choose(cgroup, name, &census);
    char pids[4] = "";
    for (size_t i = 0; i < census.count; i++)
        pids[i] = (char)('0' + census.items[i].pid);
    if (error)
        assert_contains(error_text(error), expected);
    else
        assert_string_equal(pids, expected);
    error_free(error);
    census_free(&census);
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
    census_vec census = {0};
    while (census.count < MOST_TARGETS)
        add(&census, "a", "/a", "/");
    assert_ok(choose(NULL, "a", &census));
    add(&census, "a", "/a", "/");
    assert_fails_with(choose(NULL, "a", &census), "33 processes match");
    census_free(&census);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(chooses_by_cgroup_and_by_name),
        cmocka_unit_test(refuses_too_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
