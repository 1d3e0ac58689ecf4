/* A growing buffer, from which binary formats are built. Integers are in the machine's order. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

typedef VEC(uint8_t) byte_vec;

void bytes_put(byte_vec *bytes, const void *data, size_t size);
/* With its terminator. */
void bytes_put_string(byte_vec *bytes, const char *text);
/* Seven bits a byte: protobuf's varint, and DWARF's ULEB128. */
void bytes_put_varint(byte_vec *bytes, uint64_t value);
/* Adds zeros until the size is a multiple of `alignment`. */
void bytes_align(byte_vec *bytes, size_t alignment);
void bytes_free(byte_vec *bytes);

#define bytes_put_as(bytes, type, ...) bytes_put(bytes, &(type){__VA_ARGS__}, sizeof(type))

#define AUTO_BYTES __attribute__((cleanup(bytes_free)))
