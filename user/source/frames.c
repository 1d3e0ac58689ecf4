#include "source/frames.h"

#include <fnmatch.h>

#include "base/util.h"

static const char *const atomic_libraries[] = {"std::", "core::", "boost::"};

/* "atomic" must be in the path itself: std::vector<std::atomic<int>>::clear is no atomic. */
static bool is_atomic_function(const char *name)
{
    if (!name)
        return false;
    name += name[0] == '<'; /* Rust's <Type>::method */
    for (size_t i = 0; i < ARRAY_SIZE(atomic_libraries); i++)
        if (starts_with(name, atomic_libraries[i]))
            return memmem(name, strcspn(name, "<"), "atomic", strlen("atomic")) != NULL;
    return false;
}

/* Rust's own plain accesses. None calls other code, which could have been inlined without a trace.
 */
static bool is_plain_function(const char *name)
{
    static const char *const patterns[] = {
        "core::ptr::write*",   "core::ptr::read*", "core::ptr::swap*",
        "core::mem::replace*", "core::mem::swap*", "*core::cell::Cell<*>::get",
    };
    for (size_t i = 0; name && i < ARRAY_SIZE(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

struct frames_finding frames_examine(struct image *image, uint64_t address)
{
    frame_vec frames = {0};
    image_symbolize(image, address, false, &frames);
    const struct frame *top = frames.items;
    struct frames_finding finding = {0};
    if (top->line && is_plain_function(top->function)) {
        finding.atomicity = ATOMICITY_PLAIN;
        finding.is_volatile = fnmatch("core::ptr::*_volatile*", top->function, 0) == 0;
    }
    vec_for_each (frame, &frames)
        if (is_atomic_function(frame->function))
            finding = (struct frames_finding){.atomicity = ATOMICITY_ATOMIC};
    vec_free(&frames);
    return finding;
}
