/*
 * Tells one build from another, in interned hex: the GNU build id, or for a file without one, 16
 * digits made from Go's build id or else from the code itself.
 */
#pragma once

#include "symbols/image.h"

const char *image_identity(const struct image *image);
/* The same, at far less cost than opening an image. Borrows `fd`. NULL unless it is an ELF file. */
const char *identity_of_file(int fd);
