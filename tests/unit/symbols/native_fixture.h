/* Builds the programs in native/ into a folder that lasts for one group of tests. */
#pragma once

#include <fcntl.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/util.h"
#include "symbols/image.h"
#include "unit/unit.h"

#define FIXTURES "tests/unit/symbols/native/"

/* Commands know the folder as $OUT. */
static inline int scratch_create(void **state)
{
    (void)state;
    char folder[] = "/tmp/racewatch-symbols-XXXXXX";
    return mkdtemp(folder) ? setenv("OUT", folder, 1) : -1;
}

static inline int scratch_remove(void **state)
{
    (void)state;
    return system("rm -r \"$OUT\"");
}

static inline char *scratch_path(const char *name)
{
    return xasprintf("%s/%s", getenv("OUT"), name);
}

static inline void run(const char *command)
{
    if (system(command) != 0)
        fail_msg("failed: %s", command);
}

static inline struct image *open_path(const char *path)
{
    struct image *image = NULL;
    assert_ok(image_open(open(path, O_RDONLY), path, &image));
    return image;
}

static inline struct image *open_scratch(const char *name)
{
    AUTO_FREE char *path = scratch_path(name);
    return open_path(path);
}

/* Leaves the file as $OUT/program. */
static inline struct image *build(const char *compiler, const char *fixture)
{
    AUTO_FREE char *command =
        xasprintf("rm -f $OUT/program && %s " FIXTURES "%s -o $OUT/program", compiler, fixture);
    run(command);
    return open_scratch("program");
}

static inline const struct function *function_named(const struct image *image, const char *name)
{
    const struct function *function = image_function_named(image, name);
    if (!function) {
        fail_msg("no function %s", name);
        abort();
    }
    return function;
}

static inline void assert_functions_sound(const struct image *image)
{
    size_t count;
    const struct function *functions = image_functions(image, &count);
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &functions[i];
        assert_true(i == 0 || function[-1].start + function[-1].size <= function->start);
        assert_non_null(image_bytes(image, function->start, function->size));
        assert_ptr_equal(image_function_at(image, function->start), function);
        assert_ptr_equal(image_function_at(image, function->start + function->size - 1), function);
    }
}

static inline int open_source(void *context, const char *path)
{
    (void)context;
    return open(path, O_RDONLY);
}
