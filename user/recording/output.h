/*
 * A file that takes its name only once it has been written.
 *
 * racewatch runs as root, perhaps in a directory that others can write to. So it never opens what
 * is at the path: it creates a new file beside it and renames that. A symbolic link, or anything
 * else that is not a regular file, is refused. The exception is /dev/null.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

#define NULL_DEVICE "/dev/null"

enum earlier_file {
    EARLIER_REPLACED,
    EARLIER_KEPT, /* as PATH.old */
};

struct output {
    int fd;
    char *path;
    char *temporary; /* NULL once published, and for /dev/null */
    enum earlier_file earlier;
};

/* Whether output_open() is likely to succeed. Changes nothing. */
struct error *output_check(const char *path, enum earlier_file earlier);

/* `mode` applies whatever the umask. Call output_close() only after success. */
struct error *output_open(const char *path, enum earlier_file earlier, mode_t mode,
                          struct output *output);
struct error *output_write(struct output *output, const void *bytes, size_t size);
/* Gives the file its name. Writing may go on. */
struct error *output_publish(struct output *output);
/* Removes the file unless it was published. */
void output_close(struct output *output);
