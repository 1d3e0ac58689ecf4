#include "probe/machine.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/btf.h>

#include "base/memory.h"
#include "base/util.h"
#include "probe/perf_event.h"
#include "probe/watchpoints.h"

#define FIRST_USER_NAMESPACE 0xeffffffd /* its inode, which the kernel fixes */

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

struct privilege {
    uint64_t any_of;
    const char *name, *purpose;
};

static const struct privilege needed[] = {
    {CAPABILITY(BPF) | CAPABILITY(SYS_ADMIN), "CAP_BPF", "load its programs"},
    {CAPABILITY(PERFMON) | CAPABILITY(SYS_ADMIN), "CAP_PERFMON", "set probes and watchpoints"},
    {CAPABILITY(SYS_PTRACE), "CAP_SYS_PTRACE", "read the target"},
};

static const struct privilege useful[] = {
    {CAPABILITY(CHECKPOINT_RESTORE) | CAPABILITY(SYS_ADMIN), "CAP_CHECKPOINT_RESTORE",
     "read code whose file was deleted"},
    {CAPABILITY(SETUID), "CAP_SETUID", "read sources and debug files as another user"},
    {CAPABILITY(SETGID), "CAP_SETGID", "read sources and debug files as another group"},
    {CAPABILITY(SYS_NICE), "CAP_SYS_NICE", "arm watchpoints in time on a busy machine"},
    {CAPABILITY(IPC_LOCK), "CAP_IPC_LOCK", "follow threads beyond the limit on locked memory"},
};

static uint64_t own_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    syscall(SYS_capget, &header, sets);
    return (uint64_t)sets[1].effective << 32 | sets[0].effective;
}

struct error *machine_check_privileges(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
        if (!(own_capabilities() & needed[i].any_of))
            return error_new("missing privileges: racewatch needs %s to %s; run it as root, for "
                             "example with sudo, or give its container that capability",
                             needed[i].name, needed[i].purpose);
    }
    struct stat namespace;
    if (stat("/proc/self/ns/user", &namespace) == 0 && namespace.st_ino != FIRST_USER_NAMESPACE)
        return error_new("missing privileges: capabilities in a user namespace do not reach BPF; "
                         "run racewatch in the host's, where it can still sample this one");
    return NULL;
}

struct error *machine_check_access(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/mem", pid);
    struct stat memory;
    if (stat(path, &memory) != 0 || memory.st_uid == geteuid() ||
        (own_capabilities() & (CAPABILITY(DAC_READ_SEARCH) | CAPABILITY(DAC_OVERRIDE))))
        return NULL;
    return error_new("missing privileges: racewatch needs CAP_DAC_READ_SEARCH to read process %d, "
                     "which is another user's; give it that capability, or run it as that user",
                     pid);
}

void machine_warn_of_privileges(FILE *out)
{
    for (size_t i = 0; i < ARRAY_SIZE(useful); i++) {
        if (!(own_capabilities() & useful[i].any_of))
            fprintf(out, "racewatch: without %s, it cannot %s\n", useful[i].name,
                    useful[i].purpose);
    }
}

bool machine_may_shield_from_oom(void)
{
    return own_capabilities() & CAPABILITY(SYS_RESOURCE);
}

struct error *machine_check_btf(void)
{
    static const char path[] = "/sys/kernel/btf/vmlinux";
    uint16_t magic = 0;
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file || fread(&magic, sizeof(magic), 1, file) != 1 || magic != BTF_MAGIC)
        return error_new(
            "this kernel offers no BTF at %s; mount sysfs, or boot a kernel built with "
            "CONFIG_DEBUG_INFO_BTF=y",
            path);
    return NULL;
}

/* Why the kernel refuses such a perf event, or 0. */
static int refusal_of(uint64_t sample_type)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = sample_type,
        .sample_regs_intr = 1,
        .exclude_kernel = true,
    };
    AUTO_CLOSE int event = perf_event_open_on(&attributes, 0, -1);
    return event < 0 ? errno : 0;
}

/* A container has no securityfs to ask, but this sample is forbidden at the same level. */
struct error *machine_check_lockdown(void)
{
    if (refusal_of(PERF_SAMPLE_REGS_INTR) != EPERM || refusal_of(0))
        return NULL;
    return error_new("the kernel is in lockdown for confidentiality, which keeps BPF from reading "
                     "its memory; boot it with lockdown=integrity, which racewatch works under");
}

struct error *machine_check_debug_registers(pid_t tid, int wanted, int *available)
{
    *available = watchpoints_available(tid, wanted);
    if (*available < 0)
        return error_new(
            "cannot open a hardware watchpoint (%s); racewatch needs perf events, which "
            "a seccomp profile, a hypervisor or a kernel.perf_event_paranoid above 2 may forbid",
            strerror(errno));
    if (*available == 0)
        return error_new(
            "the debug registers of process %d are all taken; stop the debugger, perf or "
            "other racewatch that uses them",
            tid);
    return NULL;
}
