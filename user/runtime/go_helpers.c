/* What Go's allocators, write barriers and Duff's devices do to memory. */
#include <ctype.h>

#include "base/util.h"
#include "runtime/code.h"
#include "runtime/go.h"
#include "runtime/names.h"

struct call_effect go_call_effect(const char *callee)
{
    static const char *const allocators[] = {"runtime.newobject", "runtime.makeslice",
                                             "runtime.mallocgc*", NULL};
    static const char barrier[] = "runtime.gcWriteBarrier";
    if (name_is_in(callee, allocators))
        return (struct call_effect){.fresh = REGISTER_BIT(RW_AX)};
    if (!callee || !starts_with(callee, barrier))
        return (struct call_effect){0};
    /* Since Go 1.21, a barrier returns room in its processor's buffer. */
    bool returns_buffer = isdigit((unsigned char)callee[strlen(barrier)]);
    return (struct call_effect){returns_buffer ? REGISTER_BIT(RW_R11) : 0, UINT32_MAX};
}

/* A call jumps into a row of 16-byte stores through DI, and runs it to its end. */
bool go_duff_stores(struct image *image, uint64_t target, struct rw_extent *extent)
{
    const struct function *duff = image_function_at(image, target);
    if (!duff || !duff->is_go || !starts_with(duff->name, "runtime.duff"))
        return false;
    struct listing code = code_at(image, target, duff->start + duff->size - target);
    *extent = extent_at_register(RW_DI, 0);
    listing_for_each (step, &code) {
        if (step.writes && !extent->size)
            extent->displacement = step.extent.displacement;
        if (step.writes)
            extent->size += step.extent.size;
    }
    return extent->size > 0;
}
