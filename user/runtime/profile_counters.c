#include "runtime/profile_counters.h"

#include "runtime/names.h"
#include "symbols/go/go_image.h"

struct coverage coverage_find(const struct image *image)
{
    static const char *const old_go[] = {"main.coverRegisterFile", NULL};
    static const char *const native[] = {"__gcov_init", "llvm_gcov_init",
                                         "__llvm_profile_write_file", NULL};
    struct coverage coverage = {0};
    if (image_go(image))
        go_image_coverage_counters(image_go(image), &coverage.start, &coverage.end);

    size_t count;
    for (const struct function *function = image_functions(image, &count); count--; function++) {
        if (name_is_in(function->name, function->is_go ? old_go : native))
            coverage.size = function->is_go ? sizeof(uint32_t) : sizeof(uint64_t);
    }
    return coverage;
}

bool coverage_may_be_counter(const struct coverage *coverage, const struct rw_extent *extent,
                             uint64_t data)
{
    return (data >= coverage->start && data < coverage->end) ||
           (coverage->size && extent->base == RW_IP && extent->size == coverage->size);
}
