/*
 * One bug with many sides: a frame is copied in while filters read it. With `two`,
 * there is a second bug behind the same memcpy.
 */
#include "steps.h"

#define FRAME_BYTES (256 << 10)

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

int main(int argc, char **argv)
{
    target_init();
    camera = calloc(1, frame_bytes);
    frame = calloc(1, frame_bytes);
    thumbnail = calloc(1, frame_bytes);
    step_function *const steps[] = {capture, measure, encode, compare, shrink, shrink};
    run_steps(steps, ARRAY_SIZE(steps) - (argc > 2 ? 0 : 2), 2 * MILLISECOND,
              racy_variant(argc, argv));
    return 0;
}
