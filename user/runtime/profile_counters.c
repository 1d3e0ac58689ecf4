#include "runtime/profile_counters.h"

#include "runtime/names.h"
#include "symbols/go/go_image.h"

struct profile_counters profile_counters_find(const struct image *image)
{
    static const char *const old_go[] = {"main.coverRegisterFile", NULL};
    static const char *const native[] = {"__gcov_init", "llvm_gcov_init",
                                         "__llvm_profile_write_file", NULL};
    struct profile_counters counters = {0};
    if (image_go(image))
        go_image_coverage_counters(image_go(image), &counters.start, &counters.end);

    size_t count;
    for (const struct function *function = image_functions(image, &count); count--; function++) {
        if (name_is_in(function->name, function->is_go ? old_go : native))
            counters.size = function->is_go ? sizeof(uint32_t) : sizeof(uint64_t);
    }
    return counters;
}

bool profile_counters_may_hold(const struct profile_counters *counters,
                               const struct rw_extent *extent, uint64_t data)
{
    return (data >= counters->start && data < counters->end) ||
           (counters->size && extent->base == RW_IP && extent->size == counters->size);
}
