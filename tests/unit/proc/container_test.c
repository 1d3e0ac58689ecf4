#include "proc/container.h"

#include "base/memory.h"
#include "base/util.h"
#include "unit/unit.h"

#define ID "4e6f1b0c9d2a7358e1f0a4b6c8d9e7f2031425364758697a8b9cadbecfd0e1f2"
#define OTHER_ID "ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
#define UID "0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"
#define SLICE_UID "0a1b2c3d_4e5f_6071_8293_a4b5c6d7e8f9"
#define OTHER_UID "ffffffff-ffff-ffff-ffff-ffffffffffff"
#define STATIC_UID "0a1b2c3d4e5f60718293a4b5c6d7e8f9"
#define POD_SLICE \
    "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" SLICE_UID ".slice"

static void knows_the_names_of_each_runtime(void **state)
{
    (void)state;
    static const struct {
        const char *cgroups, *container, *pod;
    } cases[] = {
        {"0::/system.slice/docker-" ID ".scope\n", ID, ""},
        {"5:pids:/\n4:memory:/docker/" ID "\n0::/\n", ID, ""},
        {"0::/machine.slice/libpod-" ID ".scope/container\n", ID, ""},
        {"0::/machine.slice/libpod-conmon-" ID ".scope\n", "", ""},
        {"0::" POD_SLICE "/cri-containerd-" ID ".scope\n", ID, UID},
        {"0::" POD_SLICE "/crio-" ID ".scope\n", ID, UID},
        {"0::" POD_SLICE "/crio-conmon-" ID ".scope\n", "", UID},
        {"0::/kubepods/besteffort/pod" UID "/" ID "\n", ID, UID},
        {"0::/kubepods/pod" STATIC_UID "/" ID "\n", ID, STATIC_UID},
        {"1:cpu:/system.slice/kubepods-pod" SLICE_UID ".slice:cri-containerd:" ID "\n", ID, UID},
        {"0::/../../pod" UID "/" ID "\n", ID, UID},
        {"0::/docker/" OTHER_ID "/kubepods/pod" UID "/" ID "\n", ID, UID},
        {"0::/kubepods/pod" UID "/" ID "/pod" OTHER_UID "/" OTHER_ID "\n", ID, UID},
        {"0::/system.slice/podman.service\n", "", ""},
        {"0::/docker/0" ID "\n", "", ""},
        {"", "", ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        struct container_ids ids = container_ids_from_cgroups(cases[i].cgroups);
        assert_string_equal(ids.container, cases[i].container);
        assert_string_equal(ids.pod_uid, cases[i].pod);
    }
}

static void any_text_gives_whole_ids_or_none(void **state)
{
    (void)state;
    static const char *const parts[] = {"0::",    "/",      "\n", ":",   "-",         "pod",
                                        ".scope", ".slice", (ID), (UID), (SLICE_UID), "a"};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[1024] = "0::", *end = text + strlen(text);
        for (uint64_t left = random_next(&seed) % 12; left > 0; left--)
            end = stpcpy(end, parts[random_next(&seed) % ARRAY_SIZE(parts)]);
        struct container_ids ids = container_ids_from_cgroups(text);
        assert_true(!ids.container[0] || strlen(ids.container) == CONTAINER_ID_LENGTH);
        assert_contains(text, ids.container);
        assert_int_equal(strspn(ids.pod_uid, "0123456789abcdef-"), strlen(ids.pod_uid));
    }
}

static void a_cgroup_holds_only_what_is_below_it(void **state)
{
    (void)state;
    const char *cgroups = "4:memory:/a/bc\n1:name=systemd:/unit\n0::/\n";
    assert_true(container_is_in_cgroup(cgroups, "/a"));
    assert_true(container_is_in_cgroup(cgroups, "/a/bc/"));
    assert_true(container_is_in_cgroup(cgroups, "/unit"));
    assert_false(container_is_in_cgroup(cgroups, "/a/b"));
    assert_false(container_is_in_cgroup(cgroups, "/a/bc/d"));
    assert_false(container_is_in_cgroup("0::/../a\n", "/"));
    assert_false(container_is_in_cgroup("0::/../../a\n", "/.."));

    AUTO_FREE char *main_cgroup = container_main_cgroup(cgroups);
    assert_string_equal(main_cgroup, "/unit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(knows_the_names_of_each_runtime),
        cmocka_unit_test(any_text_gives_whole_ids_or_none),
        cmocka_unit_test(a_cgroup_holds_only_what_is_below_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
