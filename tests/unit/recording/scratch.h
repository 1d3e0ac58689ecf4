/* A test that runs in an empty directory of its own. */
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "unit/unit.h"

struct scratch {
    char path[32];
    int origin;
};

static inline int scratch_enter(void **state)
{
    struct scratch *scratch = *state = xcalloc(1, sizeof(*scratch));
    *scratch = (struct scratch){"/tmp/racewatch-test-XXXXXX", open(".", O_PATH)};
    return mkdtemp(scratch->path) ? chdir(scratch->path) : -1;
}

static inline int scratch_remove(const char *path, const struct stat *status, int type,
                                 struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static inline int scratch_leave(void **state)
{
    AUTO_FREE struct scratch *scratch = *state;
    return fchdir(scratch->origin) || close(scratch->origin) ||
           nftw(scratch->path, scratch_remove, 4, FTW_DEPTH | FTW_PHYS);
}

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

static inline void write_file(const char *path, const void *bytes, size_t size)
{
    /* Truncating instead would make ext4 wait for the disk. */
    unlink(path);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0644);
    assert_int_equal(write(fd, bytes, size), size);
}

static inline size_t read_file(const char *path, void *bytes, size_t capacity)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY);
    ssize_t size = read(fd, bytes, capacity);
    assert_in_range(size, 0, capacity - 1);
    return size;
}

static inline struct stat status_of(const char *path)
{
    struct stat status;
    assert_int_equal(lstat(path, &status), 0);
    return status;
}

static inline size_t count_files(void)
{
    DIR *directory = opendir(".");
    size_t count = 0;
    while (directory && readdir(directory))
        count++;
    assert_true(directory && closedir(directory) == 0);
    return count - 2;
}
