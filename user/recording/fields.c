#include "recording/fields.h"

#include <endian.h>

#include "base/intern.h"
#include "base/util.h"

static void put_bytes(byte_vec *out, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        vec_push(out, ((const uint8_t *)bytes)[i]);
}

void field_put_bytes(byte_vec *out, const char *key, const void *value, size_t size)
{
    uint32_t stored_size = htole32(size);
    put_bytes(out, key, strlen(key) + 1);
    put_bytes(out, &stored_size, sizeof(stored_size));
    put_bytes(out, value, size);
}

void field_put_number(byte_vec *out, const char *key, uint64_t number)
{
    uint8_t bytes[sizeof(number)] = {0};
    size_t size = 0;
    for (; number; number >>= 8)
        bytes[size++] = number;
    field_put_bytes(out, key, bytes, size);
}

void field_put_text(byte_vec *out, const char *key, const char *text)
{
    if (text)
        field_put_bytes(out, key, text, strnlen(text, FIELD_MAX_TEXT));
}

size_t field_begin_group(byte_vec *out, const char *key)
{
    field_put_bytes(out, key, NULL, 0);
    return out->count;
}

void field_end_group(byte_vec *out, size_t group)
{
    uint32_t size = htole32(out->count - group);
    memcpy(out->items + group - sizeof(size), &size, sizeof(size));
}

static bool take(struct fields *rest, size_t size, struct fields *taken)
{
    if (size > rest->size)
        return false;
    *taken = (struct fields){rest->bytes, size};
    *rest = (struct fields){rest->bytes + size, rest->size - size};
    return true;
}

uint64_t field_as_number(struct fields value)
{
    uint64_t number = 0;
    for (size_t i = 0; i < MIN(value.size, sizeof(number)); i++)
        number |= (uint64_t)value.bytes[i] << (8 * i);
    return number;
}

/* Every lookup passes every key before its own, so this is most of the time that reading takes. */
bool field_next(struct fields *rest, const char *key, struct fields *value)
{
    size_t key_size = strlen(key) + 1;
    while (rest->size) {
        struct fields name, size;
        uint32_t stored_size;
        if (!take(rest, strnlen((const char *)rest->bytes, rest->size) + 1, &name) ||
            !take(rest, sizeof(stored_size), &size))
            break;
        memcpy(&stored_size, size.bytes, sizeof(stored_size));
        if (!take(rest, le32toh(stored_size), value))
            break;
        if (name.size == key_size && memcmp(name.bytes, key, key_size) == 0)
            return true;
    }
    rest->size = 0;
    return false;
}

struct fields field_group(struct fields fields, const char *key)
{
    struct fields value;
    return field_next(&fields, key, &value) ? value : (struct fields){0};
}

uint64_t field_number(struct fields fields, const char *key)
{
    return field_number_or(fields, key, 0);
}

uint64_t field_number_or(struct fields fields, const char *key, uint64_t absent)
{
    struct fields value;
    return field_next(&fields, key, &value) ? field_as_number(value) : absent;
}

const char *field_text(struct fields fields, const char *key)
{
    struct fields value;
    if (!field_next(&fields, key, &value))
        return NULL;
    char text[FIELD_MAX_TEXT + 1];
    size_t length = MIN(value.size, FIELD_MAX_TEXT);
    memcpy(text, value.bytes, length);
    text[length] = '\0';
    return intern(text);
}
