/* Small files and folders. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/vec.h"

/* A regular file of at most `limit` bytes, with a NUL after it. The caller frees `*bytes`. */
struct error *file_read(const char *path, size_t limit, char **bytes, size_t *size);
/* A bearer token, without the white space around it. The caller frees it. */
struct error *file_read_token(const char *path, char **token);

/* What a file takes of a disk: whole blocks. */
uint64_t file_footprint(const struct stat *status);

struct listed_file {
    char *name;
    uint64_t footprint;
    int64_t modified_unix_ns;
};

typedef VEC(struct listed_file) listing;

/* The regular files, in order of name. Free `files` after a failure too. */
struct error *folder_list(const char *path, listing *files);
void listing_free(listing *files);

#define AUTO_LISTING __attribute__((cleanup(listing_free)))
