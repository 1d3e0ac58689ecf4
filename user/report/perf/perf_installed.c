#include "report/perf/perf_installed.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

#define MAX_PADDING 8192

/* The path is the target's word, and merely opening a device or a pipe can have effects. */
static int open_regular(const char *path, struct stat *status)
{
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    if (handle < 0 || fstat(handle, status) || !S_ISREG(status->st_mode) || status->st_size == 0)
        return -1;
    AUTO_FREE char *same = xasprintf("/proc/self/fd/%d", handle);
    return open(same, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static void find_build_id(Elf_Data *notes, byte_vec *id)
{
    GElf_Nhdr note;
    size_t name, value;
    for (size_t next = 0; notes && (next = gelf_getnote(notes, next, &note, &name, &value));) {
        const char *bytes = notes->d_buf;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
            memcmp(bytes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0 && id->count == 0)
            bytes_put(id, bytes + value, note.n_descsz);
    }
}

static byte_vec read_build_id(Elf *elf)
{
    byte_vec id = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
            find_build_id(elf_getdata(section, NULL), &id);
    return id;
}

static bool is_unchanged_since(const struct stat *status, const struct run_info *info)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    return info->host && strcmp(info->host, host) == 0 && !info->container &&
           status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec < info->started_unix_ns;
}

/* Go before 1.24 gives its binaries no build id, which leaves only the file's age to go by. */
static bool is_recorded_build(Elf *elf, const struct stat *status, const struct perf_module *module)
{
    AUTO_BYTES byte_vec id = read_build_id(elf);
    if (id.count != module->build_id.count)
        return false;
    return id.count ? memcmp(id.items, module->build_id.items, id.count) == 0
                    : is_unchanged_since(status, module->binary->seen_in);
}

static bool holds(const GElf_Phdr *segment, uint64_t address)
{
    return address - segment->p_vaddr < segment->p_filesz;
}

/* The executable segment that the binary's places and symbols are in, give or take its padding. */
static bool find_code(Elf *elf, const struct binary *binary, GElf_Phdr *segment)
{
    for (int i = 0; gelf_getphdr(elf, i, segment); i++) {
        bool has_all = segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
                       binary->start < binary->end &&
                       binary->start + MAX_PADDING > segment->p_vaddr &&
                       binary->end < segment->p_vaddr + segment->p_filesz + MAX_PADDING;
        vec_for_each (symbol, &binary->symbols)
            has_all &= holds(segment, symbol->start);
        if (has_all)
            return true;
    }
    return false;
}

static void read_code(int fd, const GElf_Phdr *segment, struct perf_module *module)
{
    module->shift = segment->p_vaddr - segment->p_offset;
    vec_for_each (symbol, &module->binary->symbols) {
        size_t size =
            MIN(symbol->end - symbol->start, segment->p_vaddr + segment->p_filesz - symbol->start);
        byte_vec code = {.items = xcalloc(size, 1), .capacity = size};
        ssize_t got = pread(fd, code.items, size, symbol->start - module->shift);
        code.count = MAX(got, 0);
        vec_push(&module->code, code);
    }
}

void perf_read_installed(struct perf_module *module)
{
    struct stat status;
    AUTO_CLOSE int fd = open_regular(module->binary->path, &status);
    if (fd < 0)
        return;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Phdr segment;
    uint64_t size = status.st_size;
    if (elf && is_recorded_build(elf, &status, module) &&
        find_code(elf, module->binary, &segment) && segment.p_offset <= size &&
        segment.p_filesz <= size - segment.p_offset)
        read_code(fd, &segment, module);
    elf_end(elf);
}
