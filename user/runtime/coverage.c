#include "runtime/coverage.h"

#include "runtime/names.h"

unsigned coverage_counter_size(const struct image *image)
{
    static const char *const go[] = {"runtime.addCovMeta", "main.coverRegisterFile", NULL};
    static const char *const native[] = {"__gcov_init", "llvm_gcov_init",
                                         "__llvm_profile_write_file", NULL};
    size_t count;
    for (const struct function *function = image_functions(image, &count); count--; function++) {
        if (name_is_in(function->name, function->is_go ? go : native))
            return function->is_go ? 4 : 8;
    }
    return 0;
}
