#include "proc/allotment.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>

#include "base/util.h"
#include "proc/procfs.h"

/* Version 1 writes "no limit" as a number just under 2^63. */
#define LARGEST_REAL_LIMIT (UINT64_C(1) << 62)

struct memory_files {
    const char *controller;
    const char *hard_limit, *throttling_limit, *usage;
    const char *idle_cache; /* a key of memory.stat */
};

static const struct memory_files memory_versions[] = {
    {"memory", "memory.limit_in_bytes", NULL, "memory.usage_in_bytes", "total_inactive_file "},
    {"", "memory.max", "memory.high", "memory.current", "inactive_file "},
};

static uint64_t read_number(const struct cgroup *group, const char *name, uint64_t otherwise)
{
    AUTO_FREE char *text = name ? cgroup_read(group, name) : NULL;
    return text && isdigit((unsigned char)text[0]) ? strtoull(text, NULL, 10) : otherwise;
}

static uint64_t own_headroom(const struct memory_files *files, const struct cgroup *group)
{
    uint64_t hard = read_number(group, files->hard_limit, UINT64_MAX);
    uint64_t throttling = read_number(group, files->throttling_limit, UINT64_MAX);
    uint64_t limit = MIN(hard, throttling);
    if (limit > LARGEST_REAL_LIMIT)
        return UINT64_MAX;

    /* Page cache grows until it meets the limit, and its idle part gives way at no cost. */
    AUTO_FREE char *statistics = cgroup_read(group, "memory.stat");
    uint64_t idle = procfs_number(statistics, files->idle_cache);
    uint64_t used = read_number(group, files->usage, 0);
    used -= MIN(used, idle);
    return limit - MIN(limit, used);
}

uint64_t allotment_memory_headroom(const struct cgroup_sources *sources)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < ARRAY_SIZE(memory_versions); i++) {
        AUTO_CGROUP struct cgroup group = cgroup_find(sources, memory_versions[i].controller);
        for (bool more = group.path; more; more = cgroup_ascend(&group)) {
            uint64_t headroom = own_headroom(&memory_versions[i], &group);
            least = MIN(least, headroom);
        }
    }
    return least;
}

/* Version 2 has "QUOTA PERIOD" in one file. "No quota" is "max" there, and -1 in version 1. */
static double own_quota(const struct cgroup *group)
{
    AUTO_FREE char *both = cgroup_read(group, "cpu.max");
    char *period_text = NULL;
    uint64_t quota =
        both ? strtoull(both, &period_text, 10) : read_number(group, "cpu.cfs_quota_us", 0);
    uint64_t period =
        both ? strtoull(period_text, NULL, 10) : read_number(group, "cpu.cfs_period_us", 0);
    return quota && period ? (double)quota / (double)period : INFINITY;
}

double allotment_cpu_quota(const struct cgroup_sources *sources)
{
    static const char *const controllers[] = {"cpu", ""};
    double least = INFINITY;
    for (size_t i = 0; i < ARRAY_SIZE(controllers); i++) {
        AUTO_CGROUP struct cgroup group = cgroup_find(sources, controllers[i]);
        for (bool more = group.path; more; more = cgroup_ascend(&group)) {
            double quota = own_quota(&group);
            least = MIN(least, quota);
        }
    }
    return least;
}

uint64_t allotment_own_task_headroom(void)
{
    static const char *const controllers[] = {"pids", ""};
    AUTO_CLOSE int self = open("/proc/self", O_PATH | O_CLOEXEC);
    AUTO_CGROUP_SOURCES struct cgroup_sources sources = cgroup_sources_read(self);
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < ARRAY_SIZE(controllers); i++) {
        AUTO_CGROUP struct cgroup group = cgroup_find(&sources, controllers[i]);
        for (bool more = group.path; more; more = cgroup_ascend(&group)) {
            uint64_t limit = read_number(&group, "pids.max", UINT64_MAX);
            uint64_t used = read_number(&group, "pids.current", 0);
            least = MIN(least, limit - MIN(limit, used));
        }
    }
    return least;
}

uint64_t process_memory_headroom(const struct process *process)
{
    AUTO_CGROUP_SOURCES struct cgroup_sources sources =
        cgroup_sources_read(process_directory(process));
    return allotment_memory_headroom(&sources);
}

double process_cpu_quota(const struct process *process)
{
    AUTO_CGROUP_SOURCES struct cgroup_sources sources =
        cgroup_sources_read(process_directory(process));
    return allotment_cpu_quota(&sources);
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
