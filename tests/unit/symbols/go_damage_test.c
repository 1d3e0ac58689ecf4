/* A damaged or misleading file may lose functions, but must not move one or cause a stray read. */
#include "go_fixture/fixture.h"
#include "symbols/go/go_inline.h"

enum {
    ROUNDS = 300
};

/* An intact program, and what is in it. */
struct subject {
    struct binary binary;
    struct go_module module;
    struct function *functions; /* zeroed where there is none */
};

static struct subject subjects[2];

static void subject_init(struct subject *subject, const char *toolchain, const char *flags)
{
    AUTO_FREE char *path = fixture_build(toolchain, &(struct link_mode){.flags = flags});
    binary_load(&subject->binary, path);
    unlink(path);
    assert_true(go_module_open(&subject->module, &subject->binary.source));

    struct go_image *go = go_image_open(&subject->binary.source);
    subject->functions = xcalloc(go_image_function_count(go), sizeof(struct function));
    for (size_t i = 0; i < go_image_function_count(go); i++)
        go_image_function(go, i, &subject->functions[i]);
    go_image_close(go);
}

static int build_subjects(void **state)
{
    (void)state;
    subject_init(&subjects[0], "go", "-ldflags='-s -w' -buildmode=pie");
    subject_init(&subjects[1], current_go() ?: "go", "-ldflags='-s -w'");
    return 0;
}

static int free_subjects(void **state)
{
    (void)state;
    for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
        go_module_close(&subjects[i].module);
        binary_free(&subjects[i].binary);
        free(subjects[i].functions);
    }
    return 0;
}

static void check_frames(const struct go_image *go, uint64_t address)
{
    frame_vec frames = {0};
    uint32_t size;
    assert_true(go_image_symbolize(go, address, &frames));
    assert_in_range(frames.count, 1, STACK_MAX_FRAMES + 1);
    assert_false(vec_last(&frames)->inlined);
    if (go_image_frame_size(go, address, &size))
        assert_true(size <= INT32_MAX);
    vec_free(&frames);
}

/* Returns how many functions are left. */
static size_t check_survivors(const struct subject *subject, uint64_t *seed)
{
    struct go_image *go = go_image_open(&subject->binary.source);
    if (!go)
        return 0;
    assert_int_equal(go_image_function_count(go), subject->module.function_count);
    size_t survivors = 0;
    for (size_t i = 0; i < go_image_function_count(go); i++) {
        struct function function;
        if (!go_image_function(go, i, &function))
            continue;
        survivors++;
        assert_int_equal(function.start, subject->functions[i].start);
        assert_int_equal(function.size, subject->functions[i].size);
        assert_non_null(binary_bytes(&subject->binary, function.start, function.size));
        if (random_next(seed) % 8 == 0)
            check_frames(go, function.start + random_next(seed) % function.size);
    }
    struct go_layout layout;
    if (random_next(seed) % 4 == 0 && go_image_layout(go, &layout))
        assert_int_equal(layout.g_goid % 8, 0);
    go_image_close(go);
    return survivors;
}

/* Somewhere that is read: moduledata, the header, a table, or any segment that is not code. */
static uint64_t pick_address(const struct subject *subject, uint64_t *seed)
{
    const struct go_module *module = &subject->module;
    const struct go_table *table = &module->tables[random_next(seed) % GO_TABLE_COUNT];
    const struct segment *segment;
    switch (random_next(seed) % 6) {
    case 0:
        return module->address + random_next(seed) % (48 * GO_WORD);
    case 1:
        return go_module_word(module, 0) + random_next(seed) % (9 * GO_WORD);
    case 2:
        return module->tables[GO_FUNCS].address + random_next(seed) % (8 * module->function_count);
    case 3:
        do
            segment =
                &module->memory.segments.items[random_next(seed) % module->memory.segments.count];
        while (segment->executable || !segment->size);
        return segment->address + random_next(seed) % segment->size;
    default:
        return table->address + random_next(seed) % table->size;
    }
}

static void damage(uint8_t *bytes, size_t size, uint64_t *seed)
{
    uint64_t how = random_next(seed) % 4;
    for (size_t i = 0; i < size; i++) {
        const uint8_t choices[] = {0, 0xff, random_next(seed), bytes[i] + 1};
        bytes[i] = choices[how];
    }
}

static void damage_never_moves_a_function(void **state)
{
    (void)state;
    size_t refused = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        const struct subject *subject = &subjects[round % ARRAY_SIZE(subjects)];
        uint64_t seed = round;
        uint8_t saved[4096], *bytes;
        size_t size = sizeof(saved) >> (random_next(&seed) % 5 * 3);
        do
            bytes = binary_bytes(&subject->binary, pick_address(subject, &seed), size);
        while (!bytes);

        memcpy(saved, bytes, size);
        damage(bytes, size, &seed);
        refused += check_survivors(subject, &seed) == 0;
        memcpy(bytes, saved, size);
    }
    assert_in_range(refused, ROUNDS / 10, ROUNDS - ROUNDS / 10);
}

static void a_cut_segment_is_not_read_past_its_end(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < ROUNDS / 5; round++) {
        struct subject *subject = &subjects[round % ARRAY_SIZE(subjects)];
        uint64_t seed = round;
        struct segment *segment =
            &subject->binary.segments[random_next(&seed) % subject->binary.source.segment_count];
        struct segment whole = *segment;
        segment->size = 1 + random_next(&seed) % whole.size;
        AUTO_FREE uint8_t *part = xcalloc(segment->size, 1);
        segment->bytes = memcpy(part, whole.bytes, segment->size);
        check_survivors(subject, &seed);
        *segment = whole;
    }
}

/* A current Go states the start of the text only in moduledata, in word 22. */
static void a_shifted_text_is_refused(void **state)
{
    (void)state;
    const struct subject *subject = &subjects[1];
    uint8_t *text = binary_bytes(&subject->binary, subject->module.address + 22 * GO_WORD, GO_WORD);
    assert_int_equal(go_load64(text), subject->module.text);
    text[0] ^= 1;
    assert_null(go_image_open(&subject->binary.source));
    text[0] ^= 1;
}

static struct go_func func_named(const struct subject *subject, const char *prefix)
{
    struct go_func func = {0};
    for (size_t i = 0; i < subject->module.function_count; i++) {
        if (go_func_read(&subject->module, i, &func) && starts_with(func.name, prefix))
            return func;
    }
    fail_msg("no function %s", prefix);
    return func;
}

/* Symbolizes the fixture's call of inlinedGeneric, with one byte of that call's node changed. */
static frame_vec frames_with_changed_node(size_t field, uint8_t value)
{
    const struct subject *subject = &subjects[1];
    struct go_func func = func_named(subject, "main.generic[");
    uint32_t offset = 0;
    while (go_func_value(&func, func.inline_table, offset) != 0)
        assert_true(++offset < func.size);

    uint64_t node = go_inlining_find(&subject->module).base + func.inline_tree;
    uint8_t *byte = binary_bytes(&subject->binary, node + field, 1), saved = *byte;
    *byte = value;
    frame_vec frames = {0};
    struct go_image *go = go_image_open(&subject->binary.source);
    assert_true(go_image_symbolize(go, func.start + offset, &frames));
    go_image_close(go);
    *byte = saved;
    return frames;
}

/* The compiler seldom leaves one in a tree, so an ordinary call is given a wrapper's funcID. */
static void an_inlined_wrapper_is_left_out(void **state)
{
    (void)state;
    if (!current_go())
        skip();
    const size_t id_field = 0;
    uint8_t wrapper = func_named(&subjects[1], "runtime.deferreturn").id;
    frame_vec frames = frames_with_changed_node(id_field, wrapper);
    assert_int_equal(frames.count, 1);
    assert_string_equal(frames.items[0].function, "main.generic[...]");
    assert_int_not_equal(frames.items[0].line, 0);
    vec_free(&frames);
}

static void a_damaged_tree_gives_no_line_to_the_wrong_function(void **state)
{
    (void)state;
    if (!current_go())
        skip();
    const size_t top_of_call_site = 11;
    frame_vec frames = frames_with_changed_node(top_of_call_site, 0x7f);
    assert_int_equal(frames.count, 2);
    assert_null(frames.items[0].function);
    assert_int_not_equal(frames.items[0].line, 0);
    assert_string_equal(frames.items[1].function, "main.generic[...]");
    assert_int_equal(frames.items[1].line, 0);
    vec_free(&frames);
}

static void a_go_program_carried_as_data_is_not_code(void **state)
{
    (void)state;
    struct binary carrier = subjects[1].binary;
    carrier.source = (struct go_source){
        .segments = carrier.segments,
        .segment_count = carrier.source.segment_count,
    };
    for (size_t i = 0; i < carrier.source.segment_count; i++)
        carrier.segments[i].address += 1 << 16;
    assert_null(go_image_open(&carrier.source));
}

static void a_native_program_is_not_go(void **state)
{
    (void)state;
    struct binary binary;
    binary_load(&binary, "/proc/self/exe");
    assert_null(go_image_open(&binary.source));
    assert_null(go_image_open(&(struct go_source){0}));
    binary_free(&binary);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_never_moves_a_function),
        cmocka_unit_test(a_cut_segment_is_not_read_past_its_end),
        cmocka_unit_test(a_shifted_text_is_refused),
        cmocka_unit_test(an_inlined_wrapper_is_left_out),
        cmocka_unit_test(a_damaged_tree_gives_no_line_to_the_wrong_function),
        cmocka_unit_test(a_go_program_carried_as_data_is_not_code),
        cmocka_unit_test(a_native_program_is_not_go),
    };
    return cmocka_run_group_tests(tests, build_subjects, free_subjects);
}
