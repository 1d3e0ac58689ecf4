#include "proc/cgroup/cgroup_limits.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>

#include "base/util.h"
#include "proc/process.h"
#include "proc/procfs.h"

/* Version 1 writes "no limit" as a number just under 2^63. */
#define LARGEST_REAL_LIMIT 0x1p62

struct memory_files {
    const char *hard_limit, *throttling_limit, *usage;
    const char *idle_cache; /* a key of memory.stat */
};

static const struct memory_files memory_versions[] = {
    [1] = {"memory.limit_in_bytes", NULL, "memory.usage_in_bytes", "total_inactive_file "},
    [2] = {"memory.max", "memory.high", "memory.current", "inactive_file "},
};

/* What one group allows by itself, or INFINITY. */
typedef double limit_fn(const struct cgroup *group, int version);

/* A group is bound by all those above it, and the controller may be of either version. */
static double least_allowed(const struct cgroup_sources *sources, const char *controller,
                            limit_fn *allowed_by)
{
    double least = INFINITY;
    for (int version = 1; version <= 2; version++) {
        AUTO_CGROUP struct cgroup group = cgroup_find(sources, version == 1 ? controller : "");
        for (bool more = group.path; more; more = cgroup_ascend(&group)) {
            double allowed = allowed_by(&group, version);
            least = MIN(least, allowed);
        }
    }
    return least;
}

static uint64_t as_count(double allowed)
{
    return allowed > LARGEST_REAL_LIMIT ? UINT64_MAX : (uint64_t)allowed;
}

static uint64_t read_number(const struct cgroup *group, const char *name, uint64_t otherwise)
{
    AUTO_FREE char *text = name ? cgroup_read(group, name) : NULL;
    return text && isdigit((unsigned char)text[0]) ? strtoull(text, NULL, 10) : otherwise;
}

static double memory_left(const struct cgroup *group, int version)
{
    const struct memory_files *files = &memory_versions[version];
    uint64_t hard = read_number(group, files->hard_limit, UINT64_MAX);
    uint64_t throttling = read_number(group, files->throttling_limit, UINT64_MAX);
    uint64_t limit = MIN(hard, throttling);
    if ((double)limit > LARGEST_REAL_LIMIT)
        return INFINITY;

    /* Page cache grows until it meets the limit, and its idle part gives way at no cost. */
    AUTO_FREE char *statistics = cgroup_read(group, "memory.stat");
    uint64_t idle = procfs_number(statistics, files->idle_cache);
    uint64_t used = read_number(group, files->usage, 0);
    used -= MIN(used, idle);
    return (double)(limit - MIN(limit, used));
}

uint64_t cgroup_limits_memory_headroom(const struct cgroup_sources *sources)
{
    return as_count(least_allowed(sources, "memory", memory_left));
}

/* Version 2 has "QUOTA PERIOD" in one file. "No quota" is "max" there, and -1 in version 1. */
static double cores_allowed(const struct cgroup *group, int version)
{
    AUTO_FREE char *both = version == 2 ? cgroup_read(group, "cpu.max") : NULL;
    char *period_text = NULL;
    uint64_t quota =
        both ? strtoull(both, &period_text, 10) : read_number(group, "cpu.cfs_quota_us", 0);
    uint64_t period =
        both ? strtoull(period_text, NULL, 10) : read_number(group, "cpu.cfs_period_us", 0);
    return quota && period ? (double)quota / (double)period : INFINITY;
}

double cgroup_limits_cpu_quota(const struct cgroup_sources *sources)
{
    return least_allowed(sources, "cpu", cores_allowed);
}

static double tasks_left(const struct cgroup *group, int version)
{
    (void)version;
    uint64_t limit = read_number(group, "pids.max", UINT64_MAX);
    uint64_t used = read_number(group, "pids.current", 0);
    return (double)(limit - MIN(limit, used));
}

uint64_t cgroup_limits_own_task_headroom(void)
{
    AUTO_CLOSE int self = open("/proc/self", O_PATH | O_CLOEXEC);
    AUTO_CGROUP_SOURCES struct cgroup_sources sources = cgroup_sources_read(self);
    return as_count(least_allowed(&sources, "pids", tasks_left));
}

uint64_t process_memory_headroom(const struct process *process)
{
    AUTO_CGROUP_SOURCES struct cgroup_sources sources =
        cgroup_sources_read(process_directory(process));
    return cgroup_limits_memory_headroom(&sources);
}

double process_cpu_quota(const struct process *process)
{
    AUTO_CGROUP_SOURCES struct cgroup_sources sources =
        cgroup_sources_read(process_directory(process));
    return cgroup_limits_cpu_quota(&sources);
}

/* Returns how many there are then. */
static int add_cpus_of(pid_t tid, cpu_set_t *cpus)
{
    cpu_set_t own;
    if (sched_getaffinity(tid, sizeof(own), &own) == 0)
        CPU_OR(cpus, cpus, &own);
    return CPU_COUNT(cpus);
}

int process_sole_cpu(const struct process *process)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    tid_vec threads = {0};
    if (add_cpus_of(process_living_thread(process), &cpus) == 1)
        process_threads(process, &threads);
    vec_for_each (tid, &threads) {
        if (add_cpus_of(*tid, &cpus) > 1)
            break;
    }
    vec_free(&threads);
    if (CPU_COUNT(&cpus) != 1)
        return -1;
    int cpu = 0;
    while (!CPU_ISSET(cpu, &cpus))
        cpu++;
    return cpu;
}
