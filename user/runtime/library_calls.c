#include "runtime/library_calls.h"

#include "runtime/native.h"
#include "symbols/go/go_image.h"

/* A program may have a `qsort` or a `read` of its own, which takes other arguments. */
static const struct library_call *native_call_at(const struct image *image, const char *callee,
                                                 uint64_t target)
{
    const struct library_call *call = native_call_named(callee);
    bool is_reserved = call && (*callee == '_' || call->is_copy || library_call_frees(call));
    return is_reserved || !image_function_at(image, target) ? call : NULL;
}

bool go_passes_in_registers(const struct image *image)
{
    return go_image_format(image_go(image)) >= 18;
}

const struct library_call *library_call_at(const struct image *image, const struct function *caller,
                                           const struct instruction *call, uint64_t bias)
{
    if (call->flow != FLOW_CALL && call->flow != FLOW_JUMP)
        return NULL;
    const char *callee = native_callee_of(image, call, bias);
    if (!caller->is_go)
        return native_call_at(image, callee, call->target - bias);
    return go_passes_in_registers(image) ? go_call_named(callee) : NULL;
}
