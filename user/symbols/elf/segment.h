/* A loaded part of an ELF file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct segment {
    uint64_t address;
    const uint8_t *bytes;
    size_t size; /* in the file */
    bool writable, executable;
};
