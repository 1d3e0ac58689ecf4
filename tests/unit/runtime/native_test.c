#include "runtime/native.h"

#include "unit/symbols/native_fixture.h"
#include "unit/x86/assemble.h"

static const char source[] = "#include <string.h>\n"
                             "int plain;\n"
                             "void set_plain(int to) {\n"
                             "    plain = to;\n"
                             "}\n"
                             "void set_atomic(int to) {\n"
                             "    __atomic_store_n(&plain, to, __ATOMIC_RELEASE);\n"
                             "}\n"
                             "void copy(void *to, void *from, size_t size) {\n"
                             "    memcpy(to, from, size);\n"
                             "}\n";

static struct image *compile(const char *compiler)
{
    AUTO_FREE char *path = scratch_path("library.c");
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(source, file) >= 0 && fclose(file) == 0);
    AUTO_FREE char *command = xasprintf(
        "%s -O2 -shared -fPIC -fcf-protection=none $OUT/library.c -o $OUT/library", compiler);
    run(command);
    return open_scratch("library");
}

static enum code_class code_class_of(const char *name, bool in_executable)
{
    return native_code_class(&(struct function){.name = name}, in_executable);
}

static void code_class_follows_the_name_and_then_the_file(void **state)
{
    (void)state;
    const char *runtime[] = {"malloc",     "free",      "_int_free",          "pthread_mutex_lock",
                             "je_mallocx", "_IO_fputs", "__cxa_guard_acquire"};
    for (size_t i = 0; i < ARRAY_SIZE(runtime); i++)
        assert_int_equal(code_class_of(runtime[i], true), CODE_CLASS_RUNTIME);

    const char *standard[] = {"_ZNSt6vectorIiSaIiEE9push_backEOi", "_ZN4core3fmt5write17h0E",
                              "_ZN4test8run_test17h0E", "_ZN9_$LT$alloc..sync..Arc$GT$4drop17h0E",
                              "_RNvMs0_CsiC82uA1mdeC_7getoptsNtB5_7Options7optflag"};
    for (size_t i = 0; i < ARRAY_SIZE(standard); i++)
        assert_int_equal(code_class_of(standard[i], true), CODE_CLASS_STANDARD_LIBRARY);

    const char *others[] = {"main",
                            "free_item",
                            "item_free",
                            "_ZN6Server4stopEv",
                            "_ZN4test3runEv",
                            "_ZN7testing3run17h0E",
                            "_RNvCs1_5store3put",
                            NULL};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        assert_int_equal(code_class_of(others[i], true), CODE_CLASS_OWN);
        assert_int_equal(code_class_of(others[i], false), CODE_CLASS_DEPENDENCY);
    }
}

static bool is_runtime_when_named(const char *name)
{
    AUTO_FREE char *path = scratch_path("library");
    struct image *image = NULL;
    assert_ok(image_open(open(path, O_RDONLY), name, &image));
    bool is_runtime = native_is_runtime_library(image);
    image_close(image);
    return is_runtime;
}

static void runtime_libraries_are_known_by_file_name_or_soname(void **state)
{
    (void)state;
    image_close(compile("gcc"));
    const char *runtime[] = {"/lib/libc.so.6", "/lib/libc-2.31.so", "/lib/ld-musl-x86_64.so.1",
                             "/lib/libstdc++.so.6", "libtcmalloc_minimal.so.4"};
    for (size_t i = 0; i < ARRAY_SIZE(runtime); i++)
        assert_true(is_runtime_when_named(runtime[i]));
    const char *others[] = {"/lib/libcrypto.so.3", "/lib/libmemcached.so", "/libc.so.d/server"};
    for (size_t i = 0; i < ARRAY_SIZE(others); i++)
        assert_false(is_runtime_when_named(others[i]));

    image_close(compile("gcc -Wl,-soname,libjemalloc.so.2"));
    assert_true(is_runtime_when_named("/lib/renamed.so"));
}

static void knows_allocators(void **state)
{
    (void)state;
    assert_true(native_allocates("malloc") && native_allocates("_Znwm"));
    assert_false(native_allocates("realloc") || native_allocates(NULL));
}

static bool needs_live_object(struct code code, size_t offset)
{
    struct listing function = {code.bytes, START, code.size};
    struct instruction load;
    assert_true(listing_decode(&function, START + offset, &load) && load.reads);
    assert_false(native_load_needs_live_object("f.cold", &function, &load));
    return native_load_needs_live_object("f", &function, &load);
}

static void an_object_must_live_until_its_function_can_have_let_it_go(void **state)
{
    (void)state;
    assert_true(needs_live_object(CODE("mov rax, [rdi]; call .+64; ret"), 0));
    assert_true(
        needs_live_object(CODE("push rbx; test esi, esi; je 1f; mov rax, [rdi]; 1: ret"), 5));
    assert_false(needs_live_object(CODE("lock dec dword ptr [rdi]; mov rax, [rdi+8]; ret"), 3));
    assert_false(needs_live_object(CODE("mov [rsi], eax; mov rax, [rdi]; ret"), 2));
    assert_false(needs_live_object(CODE("mov rax, [rbx]; jne .+64; ret"), 0));
    assert_false(needs_live_object(CODE("call .+64; mov rax, [rbx]; ret"), 5));
    assert_false(needs_live_object(CODE("1: mov rax, [rbx]; call .+64; jne 1b; ret"), 0));
}

static struct instruction first_store_or_jump(struct image *image, const char *name)
{
    const struct function *function = function_named(image, name);
    const uint8_t *code = image_bytes(image, function->start, function->size);
    struct instruction next = {0};
    for (size_t at = 0; !next.probeable; at += next.length)
        assert_true(decode(code + at, function->size - at, function->start + at, &next));
    return next;
}

static void names_a_callee_through_the_plt(void **state)
{
    (void)state;
    struct image *image = compile("gcc");
    assert_string_equal(native_callee(image, first_store_or_jump(image, "copy").target), "memcpy");
    uint64_t start = function_named(image, "set_plain")->start;
    assert_string_equal(native_callee(image, start), "set_plain");
    assert_null(native_callee(image, start + 1));
    assert_null(native_callee(image, 0));
    image_close(image);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_class_follows_the_name_and_then_the_file),
        cmocka_unit_test(runtime_libraries_are_known_by_file_name_or_soname),
        cmocka_unit_test(knows_allocators),
        cmocka_unit_test(an_object_must_live_until_its_function_can_have_let_it_go),
        cmocka_unit_test(names_a_callee_through_the_plt),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
