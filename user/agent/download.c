#include "agent/download.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/*
 * It goes by stamp, not by a list made at the start: a recording that is deleted ahead of it has
 * left its races to a later one, which must then be sent too.
 */
struct download {
    const struct archive *archive;
    int64_t stamp;
    int fd;
};

struct download *download_begin(const struct archive *archive)
{
    struct download *download = xcalloc(1, sizeof(*download));
    *download = (struct download){.archive = archive, .fd = -1};
    return download;
}

ssize_t download_read(struct download *download, char *bytes, size_t capacity)
{
    size_t size = 0;
    while (size < capacity) {
        if (download->fd < 0) {
            int64_t next = archive_next(download->archive, download->stamp);
            if (!next)
                break;
            AUTO_FREE char *path = archive_path(download->archive, download->stamp = next);
            download->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
            if (download->fd < 0 && errno == ENOENT) /* its turn is still loading */
                continue;
        }
        ssize_t got = read(download->fd, bytes + size, capacity - size);
        if (got < 0)
            return -1;
        if (got == 0) {
            close(download->fd);
            download->fd = -1;
        }
        size += got;
    }
    return (ssize_t)size;
}

void download_end(struct download *download)
{
    cleanup_close(&download->fd);
    free(download);
}
