#include "runtime/references.h"

#include "base/util.h"

#define DISTANCE_BYTES 4

// NOLINTBEGIN(bugprone-macro-parentheses): `each` is declared here
#define for_each_segment(each, image)                                                  \
    for (const struct segment *first_ = image_segment(image, 0), *each = first_; each; \
         each = image_segment(image, each - first_ + 1))
// NOLINTEND(bugprone-macro-parentheses)

/* The offset of the next `byte` from `offset` on; `end` if there is none before that. */
static size_t find_byte(const uint8_t *bytes, size_t offset, size_t end, uint8_t byte)
{
    const uint8_t *found = offset < end ? memchr(bytes + offset, byte, end - offset) : NULL;
    return found ? (size_t)(found - bytes) : end;
}

/* The end of the offsets at which a distance can begin; 0 outside code. */
static size_t end_of_distances(const struct segment *code)
{
    return code->executable && code->size >= DISTANCE_BYTES ? code->size - DISTANCE_BYTES + 1 : 0;
}

static int32_t number_at(const struct segment *segment, size_t offset)
{
    int32_t number;
    memcpy(&number, segment->bytes + offset, sizeof(number));
    return number;
}

static struct reference distance_at(const struct segment *code, size_t offset)
{
    uint64_t site = code->address + offset;
    return (struct reference){site, site + DISTANCE_BYTES + number_at(code, offset)};
}

static uint64_t end_of_code(const struct image *image)
{
    uint64_t end = 0;
    for_each_segment (segment, image)
        end = segment->executable ? segment->address + segment->size : end;
    return end;
}

void references_find_system_calls(const struct image *image, reference_vec *found)
{
    for_each_segment (code, image) {
        size_t end = code->executable ? code->size : 0;
        for (size_t at = 0; (at = find_byte(code->bytes, at + 1, end, 0x05)) < end;) {
            if (code->bytes[at - 1] == 0x0f)
                vec_push(found, (struct reference){.site = code->address + at});
        }
    }
}

void references_find_calls(const struct image *image, reference_vec *found)
{
    uint64_t limit = end_of_code(image);
    for_each_segment (code, image) {
        size_t end = end_of_distances(code);
        for (uint8_t opcode = 0xe8; opcode <= 0xe9; opcode++) {
            for (size_t at = 0; (at = find_byte(code->bytes, at, end, opcode) + 1) < end;) {
                struct reference call = distance_at(code, at);
                if (call.target < limit)
                    vec_push(found, call);
            }
        }
    }
}

/* The third byte of the distance stays the same for 64 KiB of code, and memchr() is fast. */
void references_find_data(const struct image *image, uint64_t target, reference_vec *found)
{
    for_each_segment (code, image) {
        for (size_t at = 0, end; at < end_of_distances(code); at = end) {
            uint64_t distance = target - (code->address + at + DISTANCE_BYTES);
            end = MIN(at + distance % 65536 + 1, end_of_distances(code));
            for (; (at = find_byte(code->bytes + 2, at, end, distance >> 16)) < end; at++) {
                if (distance_at(code, at).target == target)
                    vec_push(found, distance_at(code, at));
            }
        }
    }
}

static void add_if_function(const struct image *image, struct reference pointer,
                            reference_vec *found)
{
    const struct function *function = image_function_at(image, pointer.target);
    if (function && function->start == pointer.target)
        vec_push(found, pointer);
}

void references_find_function_pointers(const struct image *image, reference_vec *found)
{
    const uint8_t lea = 0x8d, mov_to_eax = 0xb8;
    uint64_t limit = end_of_code(image);
    for_each_segment (segment, image) {
        const uint8_t *bytes = segment->bytes;
        /* The table of exports and the relocations are among the data. */
        for (size_t at = 0; at + sizeof(uint64_t) <= segment->size; at += sizeof(uint64_t)) {
            struct reference pointer = {.site = segment->address + at};
            memcpy(&pointer.target, bytes + at, sizeof(uint64_t));
            if (pointer.target && pointer.target < limit)
                add_if_function(image, pointer, found);
        }
        for (size_t at = 2, end = end_of_distances(segment); at < end; at++) {
            if (bytes[at - 2] == lea && (bytes[at - 1] & 0xc7) == 0x05)
                add_if_function(image, distance_at(segment, at), found);
            else if ((bytes[at - 1] & ~7) == mov_to_eax)
                add_if_function(image,
                                (struct reference){segment->address + at, number_at(segment, at)},
                                found);
        }
    }
}
