/* A name only says where to look. A file is taken for its build id, or failing that its CRC. */
#include "symbols/dwarf/debug_file.h"

#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/util.h"
#include "symbols/dwarf/debuginfod.h"

#define SYSTEM_FOLDER "/usr/lib/debug"
#define MAX_CHECKSUMMED_BYTES (UINT64_C(1) << 30)
#define MAX_FOLDER_ENTRIES 10000
/* For all walks together. While there is a target, they hold up the sampler's main loop. */
#define LIVE_WALK_TIME (5 * SECOND)
#define OFFLINE_WALK_TIME (300 * SECOND)

struct hunt {
    const struct debug_search *search;
    const char *build_id;  /* interned, or NULL */
    const char *link_name; /* from .gnu_debuglink, with `crc`; or NULL */
    uint32_t crc;
    struct debug_file *found;
};

void debug_file_close(struct debug_file *file)
{
    if (!file)
        return;
    elf_file_close(&file->contents);
    close(file->fd);
    free(file);
}

static bool is_over(const struct hunt *hunt)
{
    return hunt->found && elf_file_has_dwarf(&hunt->found->contents);
}

static bool is_wanted(const struct hunt *hunt, const struct elf_file *file, const char *path)
{
    if (!elf_file_has_dwarf(file) && (hunt->found || !elf_file_section(file, ".symtab")))
        return false;
    const char *build_id = elf_file_build_id(file);
    if (build_id && hunt->build_id)
        return build_id == hunt->build_id;
    return hunt->link_name && strcmp(basename(path), hunt->link_name) == 0 &&
           file->size <= MAX_CHECKSUMMED_BYTES && crc32_z(0, file->bytes, file->size) == hunt->crc;
}

/* Takes `fd`, which may be -1. */
static void consider(struct hunt *hunt, int fd, const char *path, bool is_in_target)
{
    if (fd < 0)
        return;
    struct debug_file *file = xcalloc(1, sizeof(*file));
    file->fd = fd;
    if (!elf_file_open_debug(&file->contents, fd) || !is_wanted(hunt, &file->contents, path)) {
        debug_file_close(file);
        return;
    }
    file->target_path = is_in_target ? intern(path) : NULL;
    debug_file_close(hunt->found);
    hunt->found = file;
}

/* Frees `path`, as does the next. */
static void try_in_target(struct hunt *hunt, char *path)
{
    const struct debug_search *search = hunt->search;
    if (!is_over(hunt) && search->open_in_target)
        consider(hunt, search->open_in_target(search->target, path), path, true);
    free(path);
}

static void try_own(struct hunt *hunt, char *path)
{
    struct stat status; /* merely opening a device can act */
    if (!is_over(hunt) && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        consider(hunt, open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC), path, false);
    free(path);
}

static char *build_id_path(const char *folder, const char *tree, const char *build_id)
{
    return xasprintf("%s%s/%.2s/%s.debug", folder, tree, build_id, build_id + 2);
}

static void try_all_below(struct hunt *hunt, const char *folder)
{
    static int64_t spent_ns;
    int64_t allowed_ns = hunt->search->open_in_target ? LIVE_WALK_TIME : OFFLINE_WALK_TIME;
    int64_t start_ns = clock_now(), deadline_ns = start_ns + allowed_ns - spent_ns;
    char *roots[] = {(char *)folder, NULL};
    FTS *walk =
        is_over(hunt) ? NULL : fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return;
    FTSENT *entry;
    for (int i = 0; i < MAX_FOLDER_ENTRIES && !is_over(hunt) && clock_now() < deadline_ns &&
                    (entry = fts_read(walk));
         i++) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            try_own(hunt, xstrdup(entry->fts_path));
        else if (entry->fts_level > 0 && strcmp(entry->fts_name, ".build-id") == 0)
            fts_set(walk, entry, FTS_SKIP);
    }
    fts_close(walk);
    spent_ns += clock_now() - start_ns;
}

/* What is left when the places that a link names have been tried, the cheapest first. */
static struct debug_file *finish(struct hunt *hunt)
{
    const struct debug_search *search = hunt->search;
    for (size_t i = 0; hunt->build_id && i < search->folder_count; i++) {
        try_own(hunt, build_id_path(search->folders[i], "/.build-id", hunt->build_id));
        try_own(hunt, build_id_path(search->folders[i], "", hunt->build_id));
    }
    if (hunt->build_id)
        try_in_target(hunt, build_id_path(SYSTEM_FOLDER, "/.build-id", hunt->build_id));
    for (size_t i = 0; (hunt->build_id || hunt->link_name) && i < search->folder_count; i++)
        try_all_below(hunt, search->folders[i]);
    if (hunt->build_id && !is_over(hunt))
        consider(hunt, debuginfod_fetch(hunt->build_id), "", false);
    return hunt->found;
}

/* Both kinds of link start with a name. Returns its size with the NUL, or 0. */
static size_t link_name_size(const struct section *link)
{
    if (!link)
        return 0;
    const uint8_t *end = memchr(link->bytes, '\0', MIN(link->header.sh_size, PATH_MAX));
    return end && end > link->bytes ? end + 1 - link->bytes : 0;
}

static void read_debuglink(struct hunt *hunt, const struct elf_file *module)
{
    const struct section *link = elf_file_section(module, ".gnu_debuglink");
    size_t name_size = link_name_size(link), crc_offset = roundup(name_size, sizeof(hunt->crc));
    if (name_size == 0 || crc_offset + sizeof(hunt->crc) > link->header.sh_size ||
        memchr(link->bytes, '/', name_size))
        return;
    hunt->link_name = (const char *)link->bytes;
    memcpy(&hunt->crc, link->bytes + crc_offset, sizeof(hunt->crc));
}

/* `name` in the folder of `path`, with `prefix` before that folder. */
static char *beside(const char *prefix, const char *path, const char *infix, const char *name)
{
    return xasprintf("%s%.*s%s%s", prefix, (int)(basename(path) - path), path, infix, name);
}

struct debug_file *debug_file_find(const struct debug_search *search, const char *build_id,
                                   const struct elf_file *module, const char *path)
{
    struct hunt hunt = {.search = search, .build_id = build_id};
    read_debuglink(&hunt, module);
    if (hunt.link_name) {
        try_in_target(&hunt, beside("", path, "", hunt.link_name));
        try_in_target(&hunt, beside("", path, ".debug/", hunt.link_name));
        try_in_target(&hunt, beside(SYSTEM_FOLDER, path, "", hunt.link_name));
    }
    return finish(&hunt);
}

struct debug_file *debug_file_find_supplement(const struct debug_search *search,
                                              const struct elf_file *file, const char *target_path)
{
    const struct section *link = elf_file_section(file, ".gnu_debugaltlink");
    size_t name_size = link_name_size(link);
    if (name_size == 0)
        return NULL;
    struct hunt hunt = {
        .search = search,
        .build_id = build_id_in_hex(link->bytes + name_size, link->header.sh_size - name_size),
    };
    const char *name = (const char *)link->bytes;
    if (name[0] == '/')
        try_in_target(&hunt, xstrdup(name));
    else if (target_path)
        try_in_target(&hunt, beside("", target_path, "", name));
    return finish(&hunt);
}
