/* Which calls through an interface may lead to a type that is not safe to share. */
#include "base/util.h"
#include "runtime/go.h"

/* In the itab of a hash.Hash, and in that of a Hash32 or a Hash64. */
#define HASH_WRITE 56
#define SIZED_HASH_WRITE 64
#define MOST_STEPS_BACK 16

/* Where in an itab the callee was found, or 0. */
static int32_t method_offset(const struct scan *scan, const struct scanned *call)
{
    uint32_t callee = REGISTER_BIT(instruction_called_register(&call->instruction));
    const struct scanned *first = call - MIN(call - scan->steps.items, MOST_STEPS_BACK);
    for (const struct scanned *step = call; step-- > first;) {
        const struct instruction *load = &step->instruction;
        if (load->changed & callee)
            return load->reads && load->extent.base != RW_SP ? load->extent.displacement : 0;
    }
    return 0;
}

bool go_may_call_unshareable(struct image *image, const struct scan *scan,
                             const struct scanned *call)
{
    int32_t offset = method_offset(scan, call);
    return offset == HASH_WRITE || offset == SIZED_HASH_WRITE ||
           (offset == RW_GO_FIRST_METHOD &&
            starts_with(go_innermost_at(image, call->instruction.address) ?: "", "math/rand"));
}
