#include "probe/uprobe/uprobe_link.h"

#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "base/memory.h"
#include "base/util.h"

/* The kernel's link_create.uprobe_multi, which libbpf 1.1 and its headers do not know. */
struct link_attributes {
    __u32 program, target, attach_type, flags;
    __u64 path, offsets, reference_counter_offsets, cookies;
    __u32 count, uprobe_flags, pid, unused;
};

static int create(int program, const char *path, const struct uprobe_link_request *request)
{
    struct link_attributes attributes = {
        .program = program,
        .attach_type = UPROBE_LINK_ATTACH_TYPE,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)request->file_offsets,
        .cookies = (uintptr_t)request->cookies,
        .count = request->count,
        .pid = request->pid,
    };
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes));
}

void uprobe_link_unshare_descriptors(int program)
{
    if (close_range(program + 1, ~0U, CLOSE_RANGE_UNSHARE) == 0)
        close_range(STDERR_FILENO + 1, program - 1, 0);
}

/* Not close(): a sanitizer would take the number for that of another thread's descriptor. */
static void close_own(int fd)
{
    syscall(SYS_close, fd);
}

bool uprobe_link_open(struct uprobe_link *link, const struct uprobe_link_request *request,
                      pid_t bystander)
{
    char path[32]; /* "self" is the main thread */
    snprintf(path, sizeof(path), "/proc/self/fd/%d", request->file);
    struct uprobe_link_request backstop = *request;
    backstop.pid = bystander;
    link->backstop = create(request->program, path, &backstop);
    if (link->backstop < 0)
        return false;
    link->probes = create(request->program, path, request);
    if (link->probes >= 0)
        return true;
    int failure = errno;
    close_own(link->backstop);
    errno = failure;
    return false;
}

void uprobe_link_close(const struct uprobe_link *link)
{
    close_own(link->probes);
    close_own(link->backstop);
}

static int errno_of_link_to_folder(int program, pid_t pid)
{
    uint64_t offset = 0;
    struct uprobe_link_request request = {.pid = pid, .file_offsets = &offset, .count = 1};
    AUTO_CLOSE int link = create(program, "/", &request);
    return link < 0 ? errno : 0;
}

bool uprobe_link_supported(void)
{
    const struct bpf_insn return_zero[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K},
        {.code = BPF_JMP | BPF_EXIT},
    };
    struct bpf_prog_load_opts options = {
        .sz = sizeof(options),
        .expected_attach_type = UPROBE_LINK_ATTACH_TYPE,
    };
    AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero,
                                           ARRAY_SIZE(return_zero), &options);
    /*
     * Only a kernel that knows the link gets as far as objecting to the path. Early ones fired in
     * one thread alone; the fix for that also began to refuse a negative pid.
     */
    return program >= 0 && errno_of_link_to_folder(program, getpid()) == EBADF &&
           errno_of_link_to_folder(program, -1) == EINVAL;
}
