/* pclntab, inline trees and reflection data. The input is one segment that starts with relocations.
 */
#include <elf.h>

#include "base/util.h"
#include "fuzz/fuzz.h"
#include "symbols/go/go_image.h"

#define SEGMENT_ADDRESS 0x1000 /* where fuzz.mk links the seeds */
#define RELOCATIONS 2
#define ADDRESSES_PER_FUNCTION 8

static void ask_about(const struct go_image *go, uint64_t address, bool is_in_function)
{
    frame_vec frames = {0};
    bool found = go_image_symbolize(go, address, &frames);
    assert(found || !is_in_function);
    assert(found ? !vec_last(&frames)->inlined : frames.count == 0);
    assert(frames.count <= STACK_MAX_FRAMES + 1);
    vec_free(&frames);
    go_image_frame_size(go, address, &(uint32_t){0});
}

static void ask_about_functions(const struct go_image *go, uint64_t segment_end)
{
    uint64_t end = SEGMENT_ADDRESS;
    for (size_t i = 0; i < go_image_function_count(go); i++) {
        struct function function;
        if (!go_image_function(go, i, &function))
            continue;
        touch(function.name);
        assert(function.start >= end && function.size > 0);
        end = function.start + function.size;
        assert(end <= segment_end);
        for (uint64_t part = 0; part < ADDRESSES_PER_FUNCTION; part++)
            ask_about(go, function.start + function.size * part / ADDRESSES_PER_FUNCTION, true);
        ask_about(go, end, false);
    }
}

void fuzz(const uint8_t *data, size_t size)
{
    struct segment segment = {SEGMENT_ADDRESS, data, size, .writable = true, .executable = true};
    struct go_image *go = go_image_open(&(struct go_source){
        .segments = &segment,
        .segment_count = 1,
        .relocations = data,
        .relocation_count = MIN(RELOCATIONS, size / sizeof(Elf64_Rela)),
    });
    if (!go)
        return;
    ask_about_functions(go, SEGMENT_ADDRESS + size);
    go_image_layout(go, &(struct go_layout){0});
    go_image_coverage_counters(go, &(uint64_t){0}, &(uint64_t){0});
    go_image_close(go);
}
