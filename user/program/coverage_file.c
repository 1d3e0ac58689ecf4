#include "program/coverage_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/util.h"

#define MAGIC "RWCOVER"
#define VERSION 1
#define SUFFIX ".coverage"
#define DRAFT "-draft-"

/* The marks follow, to the end of the file. All is little-endian. */
struct header {
    char magic[8];
    uint32_t version;
    uint32_t checksum; /* CRC-32 of the build id's digits and then the marks */
};

_Static_assert(sizeof(struct header) == 16 && sizeof(struct mark) == 16, "the format is fixed");

int mark_compare(const void *a, const void *b)
{
    const struct mark *left = a, *right = b;
    return COMPARE(left->kind, right->kind) ?: COMPARE(left->address, right->address);
}

static struct header header_for(const char *build_id, const struct mark *marks, size_t count)
{
    uint32_t sum = crc32_z(0, (const Bytef *)build_id, strlen(build_id));
    if (count)
        sum = crc32_z(sum, (const Bytef *)marks, count * sizeof(*marks));
    return (struct header){MAGIC, VERSION, sum};
}

struct error *coverage_folder_prepare(const struct coverage_folder *folder)
{
    if (mkdir(folder->path, 0700) == 0 || errno == ENOSPC || errno == EDQUOT || errno == EROFS)
        return NULL;
    AUTO_CLOSE int fd = errno == EEXIST ? open(folder->path, O_DIRECTORY | O_CLOEXEC) : -1;
    return fd < 0 ? error_from_errno("--coverage: cannot use %s as a folder", folder->path) : NULL;
}

static bool read_marks(int fd, const char *build_id, mark_vec *marks)
{
    struct stat file;
    struct header header;
    if (fstat(fd, &file) != 0 || !S_ISREG(file.st_mode) ||
        read(fd, &header, sizeof(header)) != sizeof(header))
        return false;
    size_t size = file.st_size - sizeof(header), count = size / sizeof(struct mark);
    if (!count || count > MOST_MARKS || size % sizeof(struct mark))
        return false;
    *marks = (mark_vec){xcalloc(count, sizeof(struct mark)), count, count};
    if (read(fd, marks->items, size) != (ssize_t)size)
        return false;
    struct header expected = header_for(build_id, marks->items, count);
    return memcmp(&header, &expected, sizeof(header)) == 0;
}

mark_vec coverage_file_read(const struct coverage_folder *folder, const char *build_id)
{
    AUTO_FREE char *path = xasprintf("%s/%s" SUFFIX, folder->path, build_id);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    mark_vec marks = {0};
    if (fd >= 0 && !read_marks(fd, build_id, &marks))
        vec_free(&marks);
    vec_sort(&marks, mark_compare);
    return marks;
}

struct aged_file {
    char *name;
    int64_t written_ns;
};

static int newest_first(const void *a, const void *b)
{
    const struct aged_file *left = a, *right = b;
    return COMPARE(right->written_ns, left->written_ns);
}

/* A finished file, or the draft that a killed run left. */
static bool is_ours(const char *name)
{
    const char *suffix = name + strspn(name, "0123456789abcdef");
    return suffix > name && (strcmp(suffix, SUFFIX) == 0 || starts_with(suffix, SUFFIX DRAFT));
}

static void remove_oldest(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder)
        return;
    VEC(struct aged_file) files = {0};
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat file;
        if (is_ours(entry->d_name) &&
            fstatat(dirfd(folder), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0)
            vec_push(&files,
                     (struct aged_file){xstrdup(entry->d_name),
                                        file.st_mtim.tv_sec * SECOND + file.st_mtim.tv_nsec});
    }
    vec_sort(&files, newest_first);
    for (size_t i = 0; i < files.count; i++) {
        if (i >= MOST_COVERAGE_FILES)
            unlinkat(dirfd(folder), files.items[i].name, 0);
        free(files.items[i].name);
    }
    vec_free(&files);
    closedir(folder);
}

/* Nothing is synced: the checksum shows what a power cut has torn, and little is lost with it. */
static bool write_marks(int fd, const char *build_id, const mark_vec *marks)
{
    size_t count = MIN(marks->count, MOST_MARKS);
    struct header header = header_for(build_id, marks->items, count);
    AUTO_FCLOSE FILE *file = fdopen(fd, "w");
    if (!file)
        close(fd);
    return file && fwrite(&header, sizeof(header), 1, file) == 1 &&
           (!count || fwrite(marks->items, sizeof(struct mark), count, file) == count) &&
           fflush(file) == 0;
}

void coverage_file_write(struct coverage_folder *folder, const char *build_id,
                         const mark_vec *marks)
{
    AUTO_FREE char *path = xasprintf("%s/%s" SUFFIX, folder->path, build_id);
    AUTO_FREE char *draft = xasprintf("%s" DRAFT "XXXXXX", path);
    bool is_new = access(path, F_OK) != 0;
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0 && write_marks(fd, build_id, marks) && rename(draft, path) == 0) {
        if (is_new)
            remove_oldest(folder->path);
        return;
    }
    if (!folder->error)
        folder->error = error_from_errno("cannot save the coverage in %s", folder->path);
    if (fd >= 0)
        unlink(draft);
}
