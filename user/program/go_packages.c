#include "program/go_packages.h"

#include "base/util.h"
#include "symbols/elf/elf_file.h"

#define MOST_OWN_MODULES 64 /* each takes a pass over the functions */

const struct function *go_test_runner(const struct module *module)
{
    bool may_be = module->is_executable && module->code.function_count && image_go(module->image);
    return may_be ? image_function_named(module->image, "testing.tRunner") : NULL;
}

/* What follows `path` in a function's name, in which the linker escapes some dots; or NULL. */
static const char *after_path(const char *name, const char *path)
{
    for (; *path; path++) {
        if (*name == *path)
            name++;
        else if (*path == '.' && starts_with(name, "%2e"))
            name += strlen("%2e");
        else
            return NULL;
    }
    return name;
}

/* Takes the package at `path`, and those whose paths go on with `more`. */
static void claim(struct module *module, const char *path, const char *more)
{
    for (size_t i = 0; i < module->function_count; i++) {
        struct code_function *function = &module->code.functions[i];
        if (function->code_class != CODE_CLASS_DEPENDENCY || !module->functions[i].is_go)
            continue;
        const char *rest = after_path(module->functions[i].name, path);
        if (rest && (*rest == '.' || starts_with(rest, more)))
            function->code_class = CODE_CLASS_OWN;
    }
}

/* --- In a test. */

/* Of its path, which a test may share or have with "_test" after it; 0 unless it is a test. */
static size_t length_of_tested_package(const struct module *module, const struct function *function)
{
    const char *test = function->is_go ? strstr(function->name, ".Test") : NULL;
    if (!test || !ends_with(image_function_file(module->image, function) ?: "", "_test.go"))
        return 0;
    size_t length = test - function->name, suffix = strlen("_test");
    return length > suffix && starts_with(test - suffix, "_test") ? length - suffix : length;
}

static void claim_tested_packages(struct module *module)
{
    for (size_t i = 0; i < module->function_count; i++) {
        const struct function *function = &module->functions[i];
        size_t length = module->code.functions[i].code_class == CODE_CLASS_DEPENDENCY
                            ? length_of_tested_package(module, function)
                            : 0;
        if (!length)
            continue;
        AUTO_FREE char *path = xasprintf("%.*s", (int)length, function->name);
        claim(module, path, "_test.");
    }
}

/* --- In any other program. */

/* The lines that `go version -m` prints, which Go 1.18 and later keep in this section; or NULL. */
static char *build_information(const struct image *image)
{
    const struct section *section = elf_file_section(image_file(image), ".go.buildinfo");
    size_t size = section ? section->header.sh_size : 0;
    const uint8_t *text = size ? memmem(section->bytes, size, "path\t", strlen("path\t")) : NULL;
    return text ? strndup((const char *)text, section->bytes + size - text) : NULL;
}

/* The modules of one repository share a path up to their major version. */
static void cut_major_version(char *path)
{
    char *last = strrchr(path, '/');
    if (last && last[1] == 'v' && last[2] && !last[2 + strspn(last + 2, "0123456789")])
        *last = '\0';
}

/*
 * The path of own code that a line names, or NULL. `go build main.go` and workspaces list it as
 * dependencies with no version, and a build without modules names only the main package.
 */
static char *own_path_in(char *line)
{
    const char *kind = strsep(&line, "\t");
    char *path = strsep(&line, "\t");
    bool is_main = !strcmp(kind, "path") || !strcmp(kind, "mod");
    bool is_unreleased = !strcmp(kind, "dep") && line && starts_with(line, "(devel)");
    if (!path || !(is_main || is_unreleased))
        return NULL;
    *(strstr(path, "/cmd/") ?: strchr(path, '\0')) = '\0';
    cut_major_version(path);
    return path;
}

static void claim_main_modules(struct module *module)
{
    char *text = build_information(module->image), *rest = text;
    for (int claimed = 0; rest && claimed < MOST_OWN_MODULES;) {
        const char *path = own_path_in(strsep(&rest, "\n"));
        if (path) {
            claim(module, path, "/");
            claimed++;
        }
    }
    free(text);
}

void go_claim_own_packages(struct module *module)
{
    if (go_test_runner(module))
        claim_tested_packages(module);
    else if (module->is_executable)
        claim_main_modules(module);
}
