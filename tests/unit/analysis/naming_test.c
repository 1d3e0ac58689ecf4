#include "analysis/naming.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/intern.h"
#include "unit/symbols/native_fixture.h"

#define SOURCES "tests/unit/analysis/naming/"
#define LIBRARY " -O2 -g -shared -fPIC -fvisibility=protected -o $OUT/program " SOURCES
#define GO_BUILD " build -o $OUT/program " SOURCES "fields.go"
#define BIAS UINT64_C(0x7f0000000000)
#define HEAP UINT64_C(0x10000000000)
#define INDEX 2 /* in every register */
#define MAX_LINES 200

struct program {
    struct module module;
    struct module *only;
    module_vec modules;
};

static struct program *load(const char *command)
{
    static uint64_t builds;
    run("rm -f $OUT/program");
    run(command);
    struct program *program = xcalloc(1, sizeof(*program));
    program->module = (struct module){
        .serial = ++builds,
        .image = open_scratch("program"),
        .mapping = {.start = BIAS, .end = UINT64_MAX},
        .bias = BIAS,
    };
    program->only = &program->module;
    program->modules = (module_vec){.items = &program->only, .count = 1};
    return program;
}

static void unload(struct program *program)
{
    image_close(program->module.image);
    free(program);
}

static const char *name_access(struct program *program, struct instruction instruction,
                               uint64_t address)
{
    static struct rw_snapshot snapshot = {.position = RW_BEFORE};
    for (int i = 0; i < RW_IP; i++)
        snapshot.registers[i] = INDEX;
    instruction.address += BIAS;
    struct trapped_access found = {instruction, true, address, instruction.extent.size, false};
    const char *name = naming_variable(&program->modules, &program->module, &snapshot, &found).name;
    assert_ptr_equal(name,
                     naming_variable(&program->modules, &program->module, &snapshot, &found).name);

    /* A recording has all that it takes. */
    struct native_facts facts = {0};
    naming_locate(&program->module, &snapshot, &found, &facts);
    assert_ptr_equal(name, naming_recorded(program->module.image, &facts).name);
    return name ?: "nothing";
}

static const char *name_store(struct program *program, const struct instruction *store)
{
    uint64_t global = BIAS + store->address + store->extent.displacement;
    return name_access(program, *store, store->extent.base == RW_IP ? global : HEAP);
}

static void name_stores(struct program *program, const struct function *function, const char *file,
                        const char *names[MAX_LINES])
{
    struct image *image = program->module.image;
    const uint8_t *code = image_bytes(image, function->start, function->size);
    struct instruction store;
    for (size_t at = 0; decode(code + at, function->size - at, function->start + at, &store);
         at += store.length) {
        if (!store.writes || store.extent.base == RW_SP)
            continue;
        frame_vec frames = {0};
        image_symbolize(image, store.address, false, &frames);
        const struct frame *top = frames.items;
        if (top->file && ends_with(top->file, file) && top->line < MAX_LINES)
            names[top->line] = name_store(program, &store);
        vec_free(&frames);
    }
}

static void check_marks(const char *command, const char *file)
{
    struct program *program = load(command);
    const char *names[MAX_LINES] = {0};
    size_t count;
    const struct function *functions = image_functions(program->module.image, &count);
    for (size_t i = 0; i < count; i++)
        if (!functions[i].is_go || starts_with(functions[i].name, "main."))
            name_stores(program, &functions[i], file, names);
    unload(program);

    AUTO_FCLOSE FILE *source = fopen(file, "r");
    int marks = 0, wrong = 0;
    char text[200], wanted[100];
    for (int line = 1; line < MAX_LINES && fgets(text, sizeof(text), source); line++) {
        const char *mark = strstr(text, " names: ");
        if (!mark || sscanf(mark, " names: %99s", wanted) != 1)
            continue;
        marks++;
        /* clang puts the function's name before that of its static. */
        const char *name = names[line] ?: "no store";
        if (strcmp(name + (starts_with(name, "function_static.") ? 16 : 0), wanted) != 0) {
            print_error("%s:%d: %s, not %s\n", file, line, name, wanted);
            wrong++;
        }
    }
    assert_true(marks >= 5);
    assert_int_equal(wrong, 0);
}

#define MARKS_TEST(name, command, file)     \
    static void name(void **state)          \
    {                                       \
        (void)state;                        \
        check_marks(command, SOURCES file); \
    }

MARKS_TEST(c_by_gcc, "gcc" LIBRARY "fields.c", "fields.c")
MARKS_TEST(c_by_gcc_in_dwarf_4, "gcc" LIBRARY "fields.c -gdwarf-4", "fields.c")
MARKS_TEST(c_by_clang, "clang" LIBRARY "fields.c", "fields.c")
MARKS_TEST(cxx_by_gcc, "g++" LIBRARY "fields.cc", "fields.cc")
MARKS_TEST(cxx_by_clang, "clang++" LIBRARY "fields.cc", "fields.cc")
MARKS_TEST(rust,
           "rustc -O -g -Cpanic=abort --crate-type cdylib -o $OUT/program " SOURCES "fields.rs",
           "fields.rs")
MARKS_TEST(go, "go" GO_BUILD, "fields.go")
MARKS_TEST(current_go, "$(command -v \"$GO_CURRENT\" || echo go)" GO_BUILD, "fields.go")

static const char *name_global(struct program *program, const char *symbol, uint64_t offset,
                               uint16_t size)
{
    size_t count;
    const struct variable *variable = image_variables(program->module.image, &count);
    while (count-- && strcmp(variable->name, symbol) != 0)
        variable++;
    struct instruction store = {.extent = extent_at_register(RW_AX, size)};
    return name_access(program, store, BIAS + variable->address + offset);
}

static void a_global_is_named_as_far_as_is_sure(void **state)
{
    (void)state;
    struct program *program = load("gcc" LIBRARY "fields.c");
    assert_string_equal(name_global(program, "table", 56, 8), "table[7]");
    assert_string_equal(name_global(program, "table", 4, 8), "table+4");
    assert_string_equal(name_global(program, "stats", 9, 1), "stats.hits+1");
    unload(program);

    program = load("gcc" LIBRARY "fields.c -g0");
    assert_string_equal(name_global(program, "stats", 0, 8), "stats");
    assert_string_equal(name_global(program, "stats", 8, 8), "stats+8");
    unload(program);
}

static int searches;

static int count_search(const void *target, const char *path)
{
    (void)target, (void)path;
    searches++;
    return -1;
}

static void only_the_module_at_an_address_is_searched_for(void **state)
{
    (void)state;
    struct program *program = load("gcc" LIBRARY "fields.c -s -Wl,--build-id");
    image_set_debug_search(program->module.image,
                           &(struct debug_search){.open_in_target = count_search});
    struct instruction store = {.extent = extent_at_register(RW_AX, 8)};
    assert_string_equal(name_access(program, store, HEAP), "nothing");
    assert_int_equal(searches, 0);
    name_access(program, store, BIAS);
    assert_int_not_equal(searches, 0);
    unload(program);
}

static void damaged_debug_information_is_survived(void **state)
{
    (void)state;
    run("gcc" LIBRARY "fields.c && cd $OUT && mv program whole && "
        "objcopy --dump-section .debug_info=info whole");
    AUTO_FREE char *path = scratch_path("info");
    AUTO_CLOSE int fd = open(path, O_RDWR);
    uint8_t whole[8192];
    ssize_t size = read(fd, whole, sizeof(whole));
    assert_in_range(size, 1, sizeof(whole) - 1);

    for (uint64_t round = 0, seed = 1; round < 60; round++) {
        assert_int_equal(pwrite(fd, whole, size, 0), size);
        for (int i = 0; i < 4; i++) {
            uint8_t byte = random_next(&seed);
            assert_int_equal(pwrite(fd, &byte, 1, random_next(&seed) % size), 1);
        }
        struct program *program =
            load("cd $OUT && objcopy --update-section .debug_info=info whole program");
        const char *names[MAX_LINES];
        size_t count;
        const struct function *functions = image_functions(program->module.image, &count);
        for (size_t i = 0; i < count; i++)
            name_stores(program, &functions[i], "", names);
        assert_true(starts_with(name_global(program, "stats", 8, 8), "stats"));
        unload(program);
    }
}

static const char *quote(struct program *program, const char *file, uint32_t line)
{
    AUTO_FREE char *path = scratch_path(file);
    struct frame frame = {.file = intern(path), .line = line, .address = BIAS};
    pid_t child = fork();
    if (child == 0)
        _exit(sleep(30));
    struct process *process;
    assert_ok(process_open(child, 0, &process));
    const char *text = naming_source_line(&program->modules, process, &frame);
    process_close(process);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return text ?: "nothing";
}

static void lines_are_quoted_from_sources_older_than_the_program(void **state)
{
    (void)state;
    run("cd $OUT && printf 'a\\n\\t hits++; \\r\\n\\n%0300d\\nlast' 0 > old && cp old new && "
        "touch -d tomorrow new && yes | head -c 5000000 > large");
    struct program *program = load("gcc" LIBRARY "fields.c");
    assert_string_equal(quote(program, "old", 2), "hits++;");
    assert_string_equal(quote(program, "old", 3), "nothing");
    assert_string_equal(quote(program, "old", 4) + 199, "0...");
    assert_string_equal(quote(program, "old", 5), "last");
    assert_string_equal(quote(program, "old", 6), "nothing");
    assert_string_equal(quote(program, "new", 2), "nothing");
    assert_string_equal(quote(program, "large", 2), "nothing");
    assert_string_equal(quote(program, "missing", 2), "nothing");
    unload(program);

    run("echo rebuilt > $OUT/old");
    program = load("gcc" LIBRARY "fields.c");
    assert_string_equal(quote(program, "old", 2), "nothing");
    unload(program);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_by_gcc),
        cmocka_unit_test(c_by_gcc_in_dwarf_4),
        cmocka_unit_test(c_by_clang),
        cmocka_unit_test(cxx_by_gcc),
        cmocka_unit_test(cxx_by_clang),
        cmocka_unit_test(rust),
        cmocka_unit_test(go),
        cmocka_unit_test(current_go),
        cmocka_unit_test(a_global_is_named_as_far_as_is_sure),
        cmocka_unit_test(only_the_module_at_an_address_is_searched_for),
        cmocka_unit_test(damaged_debug_information_is_survived),
        cmocka_unit_test(lines_are_quoted_from_sources_older_than_the_program),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
