#include "proc/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/util.h"
#include "proc/procfs.h"

/* One line of a `maps` file. */
struct area {
    struct mapping mapping; /* all but the path */
    bool executable;
    char *name;
};

/* Consumes a line of `*text`. False at the end. */
static bool next_area(char **text, struct area *area)
{
    char *line = strsep(text, "\n");
    struct mapping *mapping = &area->mapping;
    char rights[5];
    unsigned major, minor;
    int name_offset;
    if (!line || sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %lu %n",
                        &mapping->start, &mapping->end, rights, &mapping->file_offset, &major,
                        &minor, &mapping->inode, &name_offset) != 7)
        return false;
    mapping->device = makedev(major, minor);
    mapping->patchable = rights[1] == '-' && rights[3] == 'p';
    area->executable = rights[2] == 'x';
    area->name = line + name_offset;
    return true;
}

/* A newline is the only character that the kernel escapes here. */
static void unescape(char *name)
{
    static const char newline[] = "\\012";
    while ((name = strstr(name, newline))) {
        const char *rest = name + strlen(newline);
        *name++ = '\n';
        memmove(name, rest, strlen(rest) + 1);
    }
}

struct error *maps_read_code(const struct process *process, mapping_vec *mappings)
{
    mappings->count = 0;
    AUTO_FREE char *root = procfs_link(process_directory(process), "root");
    AUTO_FREE char *text = procfs_read(process_directory(process), "maps");
    if (!text)
        return error_from_errno("cannot read the mappings of process %d", process_pid(process));

    struct area area = {0};
    for (char *rest = text; next_area(&rest, &area);) {
        if (!area.executable || area.name[0] != '/')
            continue;
        unescape(area.name);
        area.mapping.path = procfs_own_path(area.name, root);
        vec_push(mappings, area.mapping);
    }
    return NULL;
}

mapping_vec maps_read_anonymous(const struct process *process)
{
    AUTO_FREE char *text = procfs_read(process_directory(process), "maps");
    mapping_vec mappings = {0};
    struct area area = {0};
    for (char *rest = text; next_area(&rest, &area);) {
        if (!area.mapping.device && !area.mapping.inode)
            vec_push(&mappings, area.mapping);
    }
    return mappings;
}

/* On btrfs and overlayfs, stat() and `maps` number a file differently, so ask `maps` about both. */
static bool maps_alike(int fd, const struct mapping *mapping)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return false;
    AUTO_FREE char *text = procfs_read(AT_FDCWD, "/proc/self/maps");
    munmap(page, 1);

    struct area area = {0};
    for (char *rest = text; next_area(&rest, &area);)
        if (area.mapping.start == (uint64_t)page)
            return area.mapping.device == mapping->device && area.mapping.inode == mapping->inode;
    return false;
}

/* Returns `fd` if it is the mapped file; otherwise closes it and returns -1. */
static int keep_if_mapped(int fd, const struct mapping *mapping)
{
    struct stat file;
    if (fd >= 0 && fstat(fd, &file) == 0 &&
        ((file.st_dev == mapping->device && file.st_ino == mapping->inode) ||
         maps_alike(fd, mapping)))
        return fd;
    cleanup_close(&fd);
    return -1;
}

/* Takes CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE, and a mapping that has kept its bounds. */
static int open_by_address(int directory, const struct mapping *mapping)
{
    AUTO_FREE char *name =
        xasprintf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    AUTO_CLOSE int handle = openat(directory, name, O_PATH | O_CLOEXEC);
    return handle < 0 ? -1 : keep_if_mapped(procfs_reopen_regular(handle), mapping);
}

static int open_by_path(int directory, const struct mapping *mapping)
{
    AUTO_CLOSE int root = openat(directory, "root", O_PATH | O_CLOEXEC);
    return root < 0 ? -1 : keep_if_mapped(procfs_open_in_root(root, mapping->path), mapping);
}

struct error *maps_open_file(const struct process *process, const struct mapping *mapping, int *fd)
{
    *fd = open_by_address(process_directory(process), mapping);
    if (*fd < 0)
        *fd = open_by_path(process_directory(process), mapping);
    if (*fd < 0)
        return error_new("cannot open the file that process %d mapped at %#" PRIx64
                         ": if it was deleted or replaced, run racewatch as root",
                         process_pid(process), mapping->start);
    return NULL;
}

bool maps_have_file(const mapping_vec *mappings, const struct mapping *file)
{
    vec_for_each (mapping, mappings) {
        if (mapping_shares_file(mapping, file))
            return true;
    }
    return false;
}
