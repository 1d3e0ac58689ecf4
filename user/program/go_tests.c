#include "program/go_tests.h"

#include "base/util.h"

const struct function *go_tests_runner(const struct module *module)
{
    bool may_be = module->is_executable && module->code.function_count && image_go(module->image);
    return may_be ? image_function_named(module->image, "testing.tRunner") : NULL;
}

/* Of its path, which a test may share or have with "_test" after it; 0 unless it is a test. */
static size_t length_of_tested_package(const struct module *module, const struct function *function)
{
    const char *test = function->is_go ? strstr(function->name, ".Test") : NULL;
    if (!test || !ends_with(image_function_file(module->image, function) ?: "", "_test.go"))
        return 0;
    size_t length = test - function->name, suffix = strlen("_test");
    return length > suffix && starts_with(test - suffix, "_test") ? length - suffix : length;
}

static void claim(struct module *module, const char *package, size_t length)
{
    for (size_t i = 0; i < module->function_count; i++) {
        const char *name = module->functions[i].name;
        struct code_function *function = &module->code.functions[i];
        if (function->code_class == CODE_CLASS_DEPENDENCY && name &&
            strncmp(name, package, length) == 0 &&
            (name[length] == '.' || starts_with(name + length, "_test.")))
            function->code_class = CODE_CLASS_OWN;
    }
}

void go_tests_claim_packages(struct module *module)
{
    if (!go_tests_runner(module))
        return;
    for (size_t i = 0; i < module->function_count; i++) {
        const struct function *function = &module->functions[i];
        size_t length = module->code.functions[i].code_class == CODE_CLASS_DEPENDENCY
                            ? length_of_tested_package(module, function)
                            : 0;
        if (length)
            claim(module, function->name, length);
    }
}
