#include "recording/members.h"

#include "base/util.h"
#include "recording/format.h"

#define MAGIC_SIZE (sizeof(RECORDING_MAGIC) - 1)

/* Afterwards, fewer than MAGIC_SIZE bytes wait only at the end of the file. */
static void refill(struct members *members)
{
    size_t waiting = members->end - members->start;
    if (waiting >= MAGIC_SIZE)
        return;
    memmove(members->buffer, members->buffer + members->start, waiting);
    members->start = 0;
    members->end = waiting + fread(members->buffer + waiting, 1, sizeof(members->buffer) - waiting,
                                   members->file);
}

size_t members_take(struct members *members, size_t most, uint8_t **bytes)
{
    refill(members);
    uint8_t *first = *bytes = members->buffer + members->start;
    size_t size = members->end - members->start;
    if (size >= MAGIC_SIZE) {
        size_t own = !members->has_begun;
        const uint8_t *next = memmem(first + own, size - own, RECORDING_MAGIC, MAGIC_SIZE);
        /* The last few bytes may turn out to begin the magic. */
        size = next ? (size_t)(next - first) : size - (MAGIC_SIZE - 1);
    }
    size = MIN(size, most);
    members->start += size;
    members->has_begun = true;
    return size;
}

bool members_advance(struct members *members)
{
    uint8_t *skipped;
    while (members_take(members, SIZE_MAX, &skipped))
        continue;
    members->has_begun = false;
    return members->start < members->end;
}
