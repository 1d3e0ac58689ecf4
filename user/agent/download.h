/* All of the archive's recordings, end to end, read a piece at a time while it changes. */
#pragma once

#include <sys/types.h>

#include "agent/archive.h"

struct download;

struct download *download_begin(const struct archive *archive);
/* 0 at the end, and -1 if a recording cannot be read. */
ssize_t download_read(struct download *download, char *bytes, size_t capacity);
void download_end(struct download *download);
