#include "probe/machine.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/btf.h>

#include "base/memory.h"
#include "base/util.h"
#include "probe/watchpoints.h"

struct error *machine_check_privileges(void)
{
    /* CAP_SYS_ADMIN covers BPF and perf events, and recent kernels ask it for uprobes. */
    static const struct {
        int number;
        const char *name;
    } needed[] = {{CAP_SYS_ADMIN, "CAP_SYS_ADMIN"}, {CAP_SYS_PTRACE, "CAP_SYS_PTRACE"}};

    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    if (syscall(SYS_capget, &header, sets) != 0)
        return error_from_errno("cannot read racewatch's capabilities");
    for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
        if (!(sets[CAP_TO_INDEX(needed[i].number)].effective & CAP_TO_MASK(needed[i].number)))
            return error_new("missing privileges: sampling needs %s; run racewatch as root, for "
                             "example with sudo",
                             needed[i].name);
    }
    return NULL;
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

struct error *machine_check_debug_registers(pid_t tid, int wanted, int *available)
{
    *available = watchpoints_available(tid, wanted);
    if (*available < 0)
        return error_new(
            "cannot open a hardware watchpoint (%s); racewatch needs perf events, which "
            "a seccomp profile or a hypervisor may forbid",
            strerror(errno));
    if (*available == 0)
        return error_new(
            "the debug registers of process %d are all taken; stop the debugger, perf or "
            "other racewatch that uses them",
            tid);
    return NULL;
}
