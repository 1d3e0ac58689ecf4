/* Who is a target: the rules, and the pods that they may ask for. */
#include "agent/rules.h"
#include "base/util.h"
#include "unit/unit.h"

static bool matches(struct rule rule, const char *executable, const char *cgroup, bool is_labelled)
{
    AUTO_FREE char *cgroups = xasprintf("0::%s\n", cgroup);
    struct process_entry process = {
        .executable = (char *)executable, .cgroup = (char *)cgroup, .cgroups = cgroups};
    struct pod_container container = {0};
    return rules_match(&(rule_vec){&rule, 1, 1}, &process, is_labelled ? &container : NULL);
}

static void a_process_must_meet_every_key(void **state)
{
    (void)state;
    struct rule rule = {.executable = "/opt/*", .cgroup = "/shop", .pod_label = "a=b"};
    assert_true(matches(rule, "/opt/cart", "/shop/1", true));
    assert_false(matches(rule, "/opt/cart", "/shop/1", false));
    assert_false(matches(rule, "/opt/bin/cart", "/shop/1", true));
    assert_false(matches(rule, "/opt/cart", "/shopping", true));
    assert_false(matches(rule, "/opt/racewatch", "/shop/1", true));
}

static void a_unit_is_the_first_name_below_the_slices(void **state)
{
    (void)state;
    struct rule rule = {.unit = "caddy.service"};
    assert_true(matches(rule, "/x", "/system.slice/caddy.service", false));
    assert_true(matches(rule, "/x", "/system.slice/caddy.service/workers", false));
    assert_false(matches(rule, "/x", "/user.slice/user@1.service/app.slice/caddy.service", false));
    rule.unit = "a\\x2db@*.service";
    assert_true(matches(rule, "/x", "/system.slice/a\\x2db@3.service", false));
}

/* Its uid is its name, and its containers are NAME-app and NAME-sidecar. */
static char *pod(const char *name, const char *node, const char *enabled)
{
    return xasprintf(
        "{'metadata':{'name':'%s','uid':'%s','namespace':'shop','resourceVersion':'9',"
        "'labels':{'on':'%s'}},'spec':{'nodeName':'%s'},'status':{"
        "'containerStatuses':[{'name':'app','containerID':'containerd://%s-app'},{'name':'late'}],"
        "'initContainerStatuses':[{'name':'sidecar','containerID':'cri-o://%s-sidecar'}],"
        "'ephemeralContainerStatuses':[{'name':'debug','containerID':'cri-o://debug'}]}}",
        name, name, enabled, node, name, name);
}

static char *quoted(char *text)
{
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    return text;
}

static struct error *tell(struct pods *pods, const char *type, char *object)
{
    AUTO_FREE char *json = quoted(xasprintf("{'type':'%s','object':%s}\n", type, object));
    free(object);
    return pods_read_event(pods, json, strlen(json));
}

static void only_labelled_pods_of_this_node_count_whatever_the_server_sends(void **state)
{
    (void)state;
    struct pods pods = {.node = "here", .label = "on=true"};
    assert_ok(tell(&pods, "ADDED", pod("stale", "here", "true")));
    AUTO_FREE char *a = pod("a", "here", "true"), *b = pod("b", "there", "true"),
                   *c = pod("c", "here", "false");
    AUTO_FREE char *list = quoted(xasprintf(
        "{'kind':'PodList','metadata':{'resourceVersion':'5'},'items':[%s,%s,%s,7]}", a, b, c));
    assert_ok(pods_read_list(&pods, list, strlen(list)));
    assert_int_equal(pods.containers.count, 2);
    assert_string_equal(pods_find(&pods, "a-app")->pod, "a");
    assert_string_equal(pods_find(&pods, "a-sidecar")->name, "sidecar");
    assert_null(pods_find(&pods, ""));
    assert_string_equal(pods.version, "5");

    for (size_t size = 0; size < strlen(list); size += 7)
        assert_fails_with(pods_read_list(&pods, list, size), "not a list");
    assert_int_equal(pods.containers.count, 2);
    pods_free(&pods);
}

static void events_add_change_and_remove(void **state)
{
    (void)state;
    struct pods pods = {.node = "here", .label = "on=true"};
    assert_ok(tell(&pods, "ADDED", pod("a", "here", "true")));
    assert_ok(tell(&pods, "ADDED", pod("b", "here", "true")));
    assert_ok(tell(&pods, "MODIFIED", pod("a", "here", "true")));
    assert_int_equal(pods.containers.count, 4);
    assert_ok(tell(&pods, "MODIFIED", pod("a", "here", "false")));
    assert_null(pods_find(&pods, "a-app"));

    assert_ok(tell(&pods, "BOOKMARK", xstrdup("{'metadata':{'resourceVersion':'77'}}")));
    assert_string_equal(pods.version, "77");
    assert_ok(tell(&pods, "ERROR", xstrdup("{'code':410}")));
    assert_false(pods.can_watch);
    assert_string_equal(pods.version, "77");
    assert_fails_with(tell(&pods, "ERROR", xstrdup("{'code':500,'message':'oops'}")), "oops");
    assert_fails_with(tell(&pods, "ADDED", xstrdup("3")), "not an event");
    assert_non_null(pods_find(&pods, "b-app"));

    assert_ok(tell(&pods, "DELETED", pod("b", "here", "true")));
    assert_int_equal(pods.containers.count, 0);
    pods_free(&pods);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_process_must_meet_every_key),
        cmocka_unit_test(a_unit_is_the_first_name_below_the_slices),
        cmocka_unit_test(only_labelled_pods_of_this_node_count_whatever_the_server_sends),
        cmocka_unit_test(events_add_change_and_remove),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
