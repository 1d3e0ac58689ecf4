#include "proc/cgroup/cgroup_limits.h"

#include <math.h>

#include "unit/proc/child.h"

#define V2_MOUNT "30 20 0:26 / v2 rw shared:4 - cgroup2 cgroup2 rw\n"

static uint64_t headroom(const char *membership, const char *mounts)
{
    return cgroup_limits_memory_headroom(
        &(struct cgroup_sources){(char *)membership, (char *)mounts});
}

static double quota(const char *membership, const char *mounts)
{
    return cgroup_limits_cpu_quota(&(struct cgroup_sources){(char *)membership, (char *)mounts});
}

TEST(a_cpu_quota_is_the_tightest_of_either_version)
{
    shell("mkdir -p v2/slow/app v2/fast cpu/app && echo 25000 100000 >v2/slow/cpu.max &&"
          "echo max 100000 | tee v2/slow/app/cpu.max >v2/fast/cpu.max && cd cpu &&"
          "echo -1 >cpu.cfs_quota_us && echo 3000 >app/cpu.cfs_quota_us &&"
          "echo 2000 | tee cpu.cfs_period_us >app/cpu.cfs_period_us");
    const char *mounts = "31 20 0:27 / cpu rw - cgroup cgroup rw,cpu,cpuacct\n" V2_MOUNT;
    assert_true(quota("0::/slow/app\n", mounts) == 0.25);
    assert_true(quota("1:cpu,cpuacct:/app\n0::/fast\n", mounts) == 1.5);
    assert_true(isinf(quota("1:cpu,cpuacct:/\n0::/fast\n", mounts)));
    assert_true(isinf(quota(NULL, NULL)));
}

TEST(version_2_takes_the_tightest_ancestor)
{
    shell("mkdir -p v2/pod/app v2/free && cd v2 && echo max >free/memory.max &&"
          "echo 1000 >pod/memory.max && echo 900 >pod/memory.current &&"
          "printf 'active_file 7\\ninactive_file 200\\n' >pod/memory.stat &&"
          "echo 5000 >pod/app/memory.max && echo 100 >pod/app/memory.current");
    assert_int_equal(headroom("0::/pod/app\n", V2_MOUNT), 300);
    assert_int_equal(headroom("0::/free\n", V2_MOUNT), UINT64_MAX);
    assert_int_equal(headroom("0::/../v2/pod\n", V2_MOUNT), UINT64_MAX);
    shell("echo 50 >v2/pod/app/memory.high");
    assert_int_equal(headroom("0::/pod/app\n", V2_MOUNT), 0);
}

TEST(version_1_may_be_mounted_from_below_its_root)
{
    shell("mkdir -p v1/app && cd v1 && echo 9223372036854771712 >memory.limit_in_bytes &&"
          "echo 1000 >app/memory.limit_in_bytes && echo 600 >app/memory.usage_in_bytes &&"
          "printf 'inactive_file 1\\ntotal_inactive_file 50\\n' >app/memory.stat");
    const char *mounts = "31 20 0:27 /box v1 rw - cgroup cgroup rw,cpu,memory\n" V2_MOUNT;
    assert_int_equal(headroom("5:pids:/\n4:cpu,memory:/box/app\n0::/\n", mounts), 450);
    assert_int_equal(headroom("4:memory:/box\n", mounts), UINT64_MAX);
    assert_int_equal(headroom("4:memory:/boxes/app\n", mounts), UINT64_MAX);
    assert_int_equal(headroom("5:pids:/box/app\n", mounts), UINT64_MAX);
}

TEST(the_hosts_hierarchy_is_read_from_a_cgroup_namespace)
{
    shell("mkdir -p host/pods/burstable/theirs/app host/pods/sure/app && cd host &&"
          "echo 700 >pods/burstable/theirs/memory.max && echo 800 >pods/sure/app/memory.max");
    const char *mounts = "30 20 0:26 /../../../.. host ro - cgroup2 cgroup2 rw\n";
    assert_int_equal(headroom("0::/../../theirs/app\n", mounts), 700);
    assert_int_equal(headroom("0::/../../../sure/app\n", mounts), 800);
    assert_int_equal(headroom("0::/../../gone/app\n", mounts), UINT64_MAX);
    shell("mkdir -p host/pods/sure/theirs/app");
    assert_int_equal(headroom("0::/../../theirs/app\n", mounts), UINT64_MAX);
}

TEST(malformed_text_sets_no_limit)
{
    assert_int_equal(headroom("", ""), UINT64_MAX);
    assert_int_equal(headroom("0\n:\n0::/", "1 - \n - cgroup2\n"), UINT64_MAX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cpu_quota_is_the_tightest_of_either_version),
        cmocka_unit_test(version_2_takes_the_tightest_ancestor),
        cmocka_unit_test(version_1_may_be_mounted_from_below_its_root),
        cmocka_unit_test(the_hosts_hierarchy_is_read_from_a_cgroup_namespace),
        cmocka_unit_test(malformed_text_sets_no_limit),
    };
    return cmocka_run_group_tests(tests, enter_scratch, remove_scratch);
}
