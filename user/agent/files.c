#include "agent/files.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/util.h"

#define TOKEN_MAX_SIZE 65536
#define BLOCK_SIZE 4096
#define WHITE_SPACE " \t\r\n"

struct error *file_read(const char *path, size_t limit, char **bytes, size_t *size)
{
    /* Opening a FIFO must not hang the agent. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return error_from_errno("cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return error_new("cannot read %s: it is not a regular file", path);
    if ((size_t)status.st_size > limit)
        return error_new("cannot read %s: it has more than %zu KiB", path, limit >> 10);

    AUTO_FREE char *buffer = xcalloc(status.st_size + 1, 1);
    ssize_t got = read(fd, buffer, status.st_size);
    if (got < 0)
        return error_from_errno("cannot read %s", path);
    *bytes = buffer;
    *size = got;
    buffer = NULL;
    return NULL;
}

struct error *file_read_token(const char *path, char **token)
{
    AUTO_FREE char *text = NULL;
    size_t size = 0;
    struct error *error = file_read(path, TOKEN_MAX_SIZE, &text, &size);
    if (!text)
        return error;
    const char *start = text + strspn(text, WHITE_SPACE), *end = start;
    while (isgraph((unsigned char)*end))
        end++;
    if (end == start || end + strspn(end, WHITE_SPACE) != text + size)
        return error_new("%s holds no token; write one word of printable ASCII in it", path);
    *token = xasprintf("%.*s", (int)(end - start), start);
    return NULL;
}

uint64_t file_footprint(const struct stat *status)
{
    return roundup(status->st_size, BLOCK_SIZE);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct listed_file *)a)->name, ((const struct listed_file *)b)->name);
}

struct error *folder_list(const char *path, listing *files)
{
    DIR *folder = opendir(path);
    if (!folder)
        return error_from_errno("cannot list %s", path);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
            !S_ISREG(status.st_mode))
            continue;
        vec_push(files,
                 (struct listed_file){
                     .name = xstrdup(entry->d_name),
                     .footprint = file_footprint(&status),
                     .modified_unix_ns = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec,
                 });
    }
    closedir(folder);
    vec_sort(files, compare_names);
    return NULL;
}

void listing_free(listing *files)
{
    vec_for_each (file, files)
        free(file->name);
    vec_free(files);
}
