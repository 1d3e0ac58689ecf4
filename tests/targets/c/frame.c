/*
 * One bug with many sides: a frame is copied in while filters read it. With `two`,
 * there is a second bug behind the same memcpy.
 */
#include "target.h"

#define FRAME_BYTES (256 << 10)

static bool racy;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint8_t *camera, *frame, *thumbnail;
size_t frame_bytes = FRAME_BYTES;

static NOINLINE void capture(void)
{
    memcpy(frame, camera, frame_bytes); /* race: capture */
}

static NOINLINE void shrink(void)
{
    memcpy(thumbnail, camera, frame_bytes / 64); /* race: shrink */
}

static NOINLINE void measure(void)
{
    unsigned sum = 0;
    for (size_t i = 0; i < frame_bytes; i += 8)
        sum += frame[i];
    require(sum < UINT32_MAX, "too bright");
}

static NOINLINE void encode(void)
{
    static uint8_t packet[FRAME_BYTES];
    memcpy(packet, frame, frame_bytes);
    require(packet[frame_bytes / 2] < UINT8_MAX, "too bright");
}

static NOINLINE void compare(void)
{
    size_t changed = 0;
    for (size_t i = 0; i < frame_bytes; i += 8)
        changed += frame[i] != camera[i];
    require(changed <= frame_bytes, "too many changes");
}

static void *repeat(void *step)
{
    for (; running(); pause_about(2 * MILLISECOND)) {
        if (!racy)
            pthread_mutex_lock(&lock);
        ((void (*)(void))step)();
        if (!racy)
            pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    target_init();
    racy = racy_variant(argc, argv);
    camera = calloc(1, frame_bytes);
    frame = calloc(1, frame_bytes);
    thumbnail = calloc(1, frame_bytes);
    void (*const steps[])(void) = {capture, measure, encode, compare, shrink, shrink};
    pthread_t threads[ARRAY_SIZE(steps)];
    size_t count = ARRAY_SIZE(steps) - (argc > 2 ? 0 : 2);
    for (size_t i = 0; i < count; i++)
        threads[i] = spawn(repeat, (uintptr_t)steps[i]);
    announce_ready();
    join_all(threads, count);
    return 0;
}
