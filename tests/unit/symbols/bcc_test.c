/* Our symbolizer against BCC's, which shares no code with it, on all the code of a live process. */
#include <bcc/bcc_syms.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "native_fixture.h"
#include "symbols/image_parts.h"

#define ADDRESSES_PER_MAPPING 4000

struct child {
    pid_t pid;
    int socket; /* its input and output */
    void *bcc;
};

struct module {
    char path[PATH_MAX];
    struct image *image;
    uint64_t bias;
};

static struct child start_child(void)
{
    AUTO_FREE char *path = scratch_path("program");
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    pid_t pid = fork();
    if (pid == 0) {
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        execl(path, path, NULL);
        _exit(1);
    }
    close(ends[1]);
    assert_int_equal(read(ends[0], &(char){0}, 1), 1);

    /* Not STT_GNU_IFUNC: the code at such a symbol only chooses the function of that name. */
    struct bcc_symbol_option option = {.use_symbol_type = 1 << STT_FUNC};
    return (struct child){pid, ends[0], bcc_symcache_new(pid, &option)};
}

static void stop_child(const struct child *child)
{
    bcc_free_symcache(child->bcc, child->pid);
    close(child->socket);
    assert_int_equal(waitpid(child->pid, NULL, 0), child->pid);
}

/* BCC adds parameters and return types, and keeps suffixes such as ".cold". */
static void assert_same_readable_name(const struct child *child, uint64_t address, const char *ours)
{
    struct bcc_symbol theirs;
    assert_int_equal(bcc_symcache_resolve(child->bcc, address, &theirs), 0);
    assert_contains(theirs.demangle_name, ours);
    bcc_symbol_free_demangle_name(&theirs);
}

static bool has_symbol(const struct module *module, const char *name, uint64_t start)
{
    struct symbol symbol;
    for (struct elf_cursor at = {0}; elf_file_next_symbol(&module->image->file, &at, &symbol);)
        if (symbol.address == start && strcmp(symbol.name, name) == 0)
            return true;
    return false;
}

/* Returns whether the address has a name. */
static bool compare_at(const struct child *child, const struct module *module, uint64_t address)
{
    frame_vec frames = {0};
    image_symbolize(module->image, address - module->bias, false, &frames);
    struct frame ours = *vec_last(&frames);
    vec_free(&frames);
    const struct function *function = image_function_at(module->image, ours.module_address);

    struct bcc_symbol theirs;
    bool is_named = bcc_symcache_resolve_no_demangle(child->bcc, address, &theirs) == 0;
    assert_string_equal(ours.module, theirs.module);
    if (!is_named) {
        assert_int_equal(ours.module_address, theirs.offset);
        return false;
    }
    if (!function || !function->name) {
        fail_msg("%s+%#" PRIx64 " is in %s", ours.module, ours.module_address, theirs.name);
        abort();
    }
    assert_int_equal(ours.function_offset, theirs.offset);
    /* Of several names for one function, each may prefer another. */
    if (strcmp(function->name, theirs.name) == 0)
        assert_same_readable_name(child, address, ours.function);
    else
        assert_true(has_symbol(module, function->name, function->start) &&
                    has_symbol(module, theirs.name, function->start));
    return true;
}

/* Returns how many addresses had a name. */
static size_t compare_mapping(const struct child *child, const char *line)
{
    struct module module;
    uint64_t start, end, offset;
    char access[5];
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %4095s", &start, &end, access,
               &offset, module.path) != 5 ||
        access[2] != 'x' || module.path[0] != '/')
        return 0;

    module.image = open_path(module.path);
    assert_true(image_load_bias(module.image, start, offset, &module.bias));
    size_t named = 0;
    uint64_t step = MAX(1, (end - start) / ADDRESSES_PER_MAPPING);
    for (uint64_t address = start; address < end; address += step)
        named += compare_at(child, &module, address);
    image_close(module.image);
    if (named == 0)
        fail_msg("nothing in %s has a name", module.path);
    return named;
}

static void compare_program(const char *command)
{
    run(command);
    struct child child = start_child();
    AUTO_FREE char *path = xasprintf("/proc/%d/maps", child.pid);
    AUTO_FCLOSE FILE *maps = fopen(path, "r");
    assert_non_null(maps);
    size_t named = 0;
    for (char line[2 * PATH_MAX]; fgets(line, sizeof(line), maps);)
        named += compare_mapping(&child, line);
    assert_true(named > 1000);
    stop_child(&child);
}

#define PROGRAM " -O2 -g -o $OUT/program -x c " FIXTURES "waits.c -x none "
#define CXX_PROGRAM PROGRAM FIXTURES "stores.cc " FIXTURES "described.cc"

static void agrees_on_c(void **state)
{
    (void)state;
    compare_program("gcc -fPIE -pie" PROGRAM FIXTURES "stores.c");
    compare_program("gcc -fno-PIE -no-pie" PROGRAM FIXTURES "stores.c");
}

static void agrees_on_cxx(void **state)
{
    (void)state;
    /* Without inlining, the methods have symbols. The C++ library brings thousands more. */
    compare_program("g++ -fno-inline -fPIE -pie -Wl,--no-as-needed" CXX_PROGRAM);
    compare_program("g++ -fno-inline -fno-PIE -no-pie" CXX_PROGRAM);
}

/* lld's segments do not start on a page, and their addresses differ from their offsets. */
static void agrees_on_shared_libraries(void **state)
{
    (void)state;
    run("gcc -O2 -g -shared -fPIC -o $OUT/libgnu.so " FIXTURES "stores.c");
    run("clang -O2 -g -shared -fPIC -fuse-ld=lld -o $OUT/liblld.so " FIXTURES "stores.c");
    compare_program("gcc -Wl,--no-as-needed" PROGRAM "$OUT/libgnu.so $OUT/liblld.so");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_on_c),
        cmocka_unit_test(agrees_on_cxx),
        cmocka_unit_test(agrees_on_shared_libraries),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
