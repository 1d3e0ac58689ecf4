#include "report/bytes.h"

#include <string.h>

void bytes_put(byte_vec *bytes, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        vec_push(bytes, ((const uint8_t *)data)[i]);
}

void bytes_put_string(byte_vec *bytes, const char *text)
{
    bytes_put(bytes, text, strlen(text) + 1);
}

void bytes_put_varint(byte_vec *bytes, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        vec_push(bytes, (value & 0x7f) | 0x80);
    vec_push(bytes, value);
}

void bytes_align(byte_vec *bytes, size_t alignment)
{
    while (bytes->count % alignment)
        vec_push(bytes, 0);
}

void bytes_free(byte_vec *bytes)
{
    vec_free(bytes);
}
