#include "source/source_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/util.h"

#define MAX_SOURCE_BYTES (2 << 20)

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

char *source_file_read(const struct image *image, int fd)
{
    struct stat source, binary;
    if (fd < 0 || fstat(fd, &source) != 0 || fstat(image_fd(image), &binary) != 0 ||
        !S_ISREG(source.st_mode) || source.st_size > MAX_SOURCE_BYTES ||
        is_later(source.st_mtim, binary.st_mtim))
        return NULL;
    char *text = xcalloc(source.st_size + 1, 1);
    if (pread(fd, text, source.st_size, 0) == source.st_size &&
        strlen(text) == (size_t)source.st_size)
        return text;
    free(text);
    return NULL;
}
