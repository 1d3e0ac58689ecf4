#include "model/evidence.h"

#include "base/util.h"

void pending_free(struct pending *pending)
{
    for (size_t side = 0; pending && side < ARRAY_SIZE(pending->sides); side++) {
        vec_free(&pending->sides[side].function.bytes);
        vec_free(&pending->sides[side].call.bytes);
    }
    free(pending);
}
