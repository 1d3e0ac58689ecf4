/* Reads the source that an image was built from. */
#pragma once

#include "symbols/image.h"

/* Opens a source file as the target would, or returns -1. */
typedef int source_opener(void *context, const char *path);

/*
 * The text, for the caller to free. NULL unless `fd`, which may be -1, is a text file of bounded
 * size that was last changed before the image: in a later one, the lines may have moved.
 */
char *source_file_read(const struct image *image, int fd);
