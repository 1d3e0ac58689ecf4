#include "native_fixture.h"

static const char *const toolchains[] = {
    "gcc -O2 -g",
    "gcc -O2 -g -no-pie -fcf-protection -Wl,-z,ibtplt",
    "gcc -O2 -g -gz -Wl,-z,noseparate-code",
    "clang -O2 -g -fuse-ld=lld -Wl,--build-id",
};

/* The first number in hex that a command prints. */
static uint64_t number_from(const char *command)
{
    FILE *output = popen(command, "r");
    char line[256] = "";
    assert_non_null(output);
    assert_non_null(fgets(line, sizeof(line), output));
    pclose(output);
    return strtoull(line, NULL, 16);
}

static uint64_t stub_of(const char *name)
{
    AUTO_FREE char *command = xasprintf("objdump -d $OUT/program | grep '<%s@plt>:'", name);
    return number_from(command);
}

static void check_functions(const struct image *image)
{
    assert_functions_sound(image);
    assert_string_equal(function_named(image, "__outer_alias")->name, "outer");
    assert_null(image_function_named(image, "left"));
    assert_null(image_function_named(image, "right"));
    assert_null(image_function_named(image, "constant"));
    assert_null(image_function_at(image, function_named(image, "trampoline")->start - 1));
    assert_null(image_function_at(image, stub_of("getpid")));
}

static void check_stripped_copy(const struct image *image)
{
    run("strip $OUT/program -o $OUT/stripped");
    struct image *stripped = open_scratch("stripped");
    const struct function *outer = function_named(image, "outer");
    const struct function *found = image_function_at(stripped, outer->start + 1);
    assert_non_null(found);
    assert_int_equal(found->start, outer->start);
    assert_int_equal(found->size, outer->size);
    assert_null(image_function_at(stripped, function_named(image, "trampoline")->start));

    frame_vec frames = {0};
    image_symbolize(stripped, outer->start + outer->size, true, &frames);
    assert_int_equal(frames.count, 1);
    assert_null(frames.items[0].function);
    assert_int_equal(frames.items[0].function_offset, outer->size);
    vec_free(&frames);
    image_close(stripped);
}

static void check_frames(struct image *image)
{
    const struct function *outer = function_named(image, "outer");
    const char *names[] = {"inner", "middle", "outer"};
    uint64_t address = outer->start + outer->size - 2; /* in the store before the return */
    frame_vec frames = {0};
    image_symbolize(image, address, false, &frames);
    assert_int_equal(frames.count, 3);
    for (size_t i = 0; i < 3; i++) {
        const struct frame *frame = &frames.items[i];
        assert_string_equal(frame->function, names[i]);
        assert_int_equal(frame->line, 10 + 5 * i);
        assert_true(frame->file[0] == '/' && ends_with(frame->file, FIXTURES "library.c"));
        assert_int_equal(frame->inlined, i < 2);
        assert_ptr_equal(frame->module, image_path(image));
        assert_int_equal(frame->module_address, address);
        assert_int_equal(frame->function_offset, outer->size - 2);
    }
    AUTO_FREE char *check =
        xasprintf("readelf -n $OUT/program | grep -q 'ID: %s$'", frames.items[0].build_id);
    run(check);
    assert_ptr_equal(image_function_file(image, outer), frames.items[2].file);
    vec_free(&frames);
}

static void check_data(struct image *image)
{
    size_t count, counters = 0;
    const struct variable *variables = image_variables(image, &count);
    for (size_t i = 0; i < count; i++) {
        assert_string_not_equal(variables[i].name, "per_thread");
        counters += strcmp(variables[i].name, "counter") == 0 && variables[i].size == 8;
    }
    assert_int_equal(counters, 1);

    uint64_t start = function_named(image, "restartable")->start;
    assert_false(image_has_rseq_in(image, start, 1));
    assert_true(image_has_rseq_in(image, start, 2));
    assert_true(image_has_rseq_in(image, start + 2, 1));
    assert_false(image_has_rseq_in(image, start + 3, 1));
}

static void check_mapping(const struct image *image)
{
    uint64_t address = function_named(image, "main")->start, offset, bias;
    assert_true(image_offset_of(image, address, &offset));
    uint64_t page = 0x7f0000000000 + (address & ~UINT64_C(0xfff));
    assert_true(image_load_bias(image, page, offset & ~UINT64_C(0xfff), &bias));
    assert_int_equal(bias, 0x7f0000000000);
    assert_false(image_load_bias(image, page, 1 << 30, &bias));
    assert_null(image_bytes(image, address, SIZE_MAX));
}

static void reads_what_each_toolchain_builds(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(toolchains); i++) {
        struct image *image = build(toolchains[i], "library.c");
        check_functions(image);
        check_stripped_copy(image);
        check_frames(image);
        check_data(image);
        check_mapping(image);
        assert_string_equal(image_import_at(image, stub_of("getpid")), "getpid");
        assert_string_equal(image_import_at(image, stub_of("random")), "random");
        assert_null(image_import_at(image, function_named(image, "main")->start));
        assert_false(image_checks_itself(image));
        assert_null(image_soname(image));
        assert_null(image_go(image));
        image_close(image);
    }
}

static void reads_a_library(void **state)
{
    (void)state;
    struct image *image = build("gcc -shared -fPIC -fno-plt -Wl,-soname,libx.so.1", "library.c");
    assert_string_equal(image_soname(image), "libx.so.1");
    assert_string_equal(image_import_at(image, stub_of("__cxa_finalize")), "__cxa_finalize");
    uint64_t slot = number_from("readelf -rW $OUT/program | grep getpid");
    assert_string_equal(image_import_in_slot(image, slot), "getpid");
    check_data(image);
    image_close(image);
}

static void notices_fips_modules(void **state)
{
    (void)state;
    struct image *image = build("gcc -Dcounter=aws_lc_BORINGSSL_bcm_text_hash", "library.c");
    assert_true(image_checks_itself(image));
    image_close(image);

    run("echo 'const char *name = \"OpenSSL FIPS Provider\";' > $OUT/provider.c");
    image = build("gcc -s $OUT/provider.c", "library.c");
    assert_true(image_checks_itself(image));
    image_close(image);
}

static void merges_go_and_c(void **state)
{
    (void)state;
    run("CGO_ENABLED=1 CC=gcc go build -o $OUT/mixed " FIXTURES "mixed.go");
    struct image *image = open_scratch("mixed");
    assert_functions_sound(image);
    assert_false(function_named(image, "native_answer")->is_go);
    const struct function *function = function_named(image, "main.main");
    assert_true(function->is_go);
    assert_contains(image_function_file(image, function), "mixed.go");
    assert_false(image_checks_itself(image));
    image_close(image);
}

static void refuses_other_files(void **state)
{
    (void)state;
    run("gcc -c " FIXTURES "library.c -o $OUT/object && head -c 5000 /bin/sh > $OUT/cut");
    AUTO_FREE char *object = scratch_path("object");
    AUTO_FREE char *cut = scratch_path("cut");
    struct image *image;
    assert_fails_with(image_open(open("Makefile", O_RDONLY), "x", &image), "not an ELF file");
    assert_fails_with(image_open(open(".", O_RDONLY), "x", &image), "not an ELF file");
    assert_fails_with(image_open(open(object, O_RDONLY), "x", &image), "not an x86-64 program");
    assert_fails_with(image_open(open(cut, O_RDONLY), "x", &image), "cut off");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_each_toolchain_builds),
        cmocka_unit_test(reads_a_library),
        cmocka_unit_test(notices_fips_modules),
        cmocka_unit_test(merges_go_and_c),
        cmocka_unit_test(refuses_other_files),
    };
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
