/* How Go code stores through the runtime's helpers. */
#include <ctype.h>

#include "base/util.h"
#include "runtime/code.h"
#include "runtime/go.h"
#include "runtime/names.h"
#include "symbols/go/go_image.h"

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
static bool duff_stores(struct image *image, const struct function *duff, uint64_t target,
                        struct rw_extent *extent)
{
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

/* Arguments arrive in AX, BX, CX, DI and SI. */
static const struct storing_helper {
    const char *names[4];
    enum rw_register destination, type, counts[2];
    uint16_t size;
} storing_helpers[] = {
    {{"runtime.memmove"}, RW_AX, RW_ZERO, {RW_CX, RW_CX}, 1},
    {{"runtime.memclrNoHeapPointers", "runtime.memclrHasPointers"},
     RW_AX,
     RW_ZERO,
     {RW_BX, RW_BX},
     1},
    {{"runtime.typedmemmove", "runtime.typedmemclr"}, RW_BX, RW_AX, {RW_ZERO, RW_ZERO}, 0},
    {{"runtime.typedslicecopy"}, RW_BX, RW_AX, {RW_CX, RW_SI}, 0},
    /* Any change to a map counts as a write to its length, which every map operation reads. */
    {{"runtime.mapassign*", "runtime.mapdelete*", "runtime.mapclear"},
     RW_BX,
     RW_ZERO,
     {RW_ZERO, RW_ZERO},
     8},
};

bool go_call_stores(struct image *image, uint64_t target, struct rw_extent *extent)
{
    const struct function *callee = image_function_at(image, target);
    if (!callee || !callee->is_go || !starts_with(callee->name, "runtime."))
        return false;
    if (starts_with(callee->name, "runtime.duff"))
        return duff_stores(image, callee, target, extent);
    if (go_image_format(image_go(image)) < 18)
        return false; /* arguments may be on the stack */

    for (size_t i = 0; i < ARRAY_SIZE(storing_helpers); i++) {
        const struct storing_helper *helper = &storing_helpers[i];
        if (!name_is_in(callee->name, helper->names))
            continue;
        *extent = extent_at_register(helper->destination, helper->size);
        extent->type = helper->type;
        extent->counts[0] = helper->counts[0];
        extent->counts[1] = helper->counts[1];
        return true;
    }
    return false;
}
