/* Damages real files at random. Whatever still opens must answer every question within bounds. */
#include <sys/mman.h>
#include <unistd.h>

#include "source/source.h"
#include "symbols/image_parts.h"
#include "symbols/unwind.h"
#include "unit/symbols/native_fixture.h"

#define ROUNDS 600

static void ask_about(struct image *image, uint64_t address, uint64_t data)
{
    frame_vec frames = {0};
    image_symbolize(image, address, false, &frames);
    assert_true(frames.count > 0);
    vec_free(&frames);

    uint64_t words[16] = {1, 2, 3, 4};
    struct unwind_state state = {
        .registers = {[UNWIND_SP] = 64},
        .stack = (uint8_t *)words,
        .stack_address = 64,
        .stack_size = sizeof(words),
    };
    struct unwind_state before = state;
    if (unwind_step(image, address, &state) != UNWIND_STEPPED)
        assert_memory_equal(&state, &before, sizeof(state));

    struct source_query query = {.instruction = address, .data = data, .open = open_source};
    assert_int_not_equal(source_examine(image, &query).atomicity, ATOMICITY_PLAIN);
    query.is_write = true;
    source_examine(image, &query);
    image_has_rseq_in(image, address, 1);
}

static void ask_everything(struct image *image, uint64_t *seed)
{
    assert_functions_sound(image);
    size_t count, variable_count;
    const struct function *functions = image_functions(image, &count);
    const struct variable *variables = image_variables(image, &variable_count);
    for (int i = 0; count > 0 && i < 4; i++) {
        const struct function *function = &functions[random_next(seed) % count];
        ask_about(image, function->start + random_next(seed) % function->size,
                  variable_count ? variables[random_next(seed) % variable_count].address : 0);
    }
    for (size_t i = 0; i < image->file.sections.count; i++)
        image_import_at(image, image->file.sections.items[i].header.sh_addr + 16);
    image_soname(image);
    image_checks_itself(image);
}

/* Aims at the headers or at one section, since much of a small file is padding. */
static void damage(int fd, const struct elf_file *file, uint64_t *seed)
{
    const GElf_Shdr *header =
        &file->sections.items[random_next(seed) % file->sections.count].header;
    uint64_t section_table = elf64_getehdr(file->elf)->e_shoff;
    const struct code_range targets[] = {
        {0, 512},
        {section_table, file->size - section_table},
        {header->sh_offset, header->sh_size + 1},
        {header->sh_offset, header->sh_size + 1},
    };
    struct code_range target = targets[random_next(seed) % ARRAY_SIZE(targets)];
    uint64_t value = random_next(seed) % 4 ? random_next(seed) : UINT64_MAX;
    size_t size = random_next(seed) % 4 ? 1 : sizeof(value);
    assert_int_equal(pwrite(fd, &value, size, target.start + random_next(seed) % target.size),
                     size);
}

static void survive_damage(const char *compiler, const char *fixture, uint64_t seed)
{
    struct image *original = build(compiler, fixture);
    int opened = 0;
    for (int round = 0; round < ROUNDS; round++) {
        int fd = memfd_create("damaged", 0);
        assert_int_equal(write(fd, original->file.bytes, original->file.size), original->file.size);
        for (int i = 0; i <= round % 12; i++)
            damage(fd, &original->file, &seed);
        if (round % 20 == 0)
            assert_int_equal(ftruncate(fd, random_next(&seed) % original->file.size), 0);

        struct image *image;
        struct error *error = image_open(fd, "damaged", &image);
        if (error) {
            error_free(error);
            continue;
        }
        opened++;
        ask_everything(image, &seed);
        image_close(image);
    }
    assert_in_range(opened, ROUNDS / 3, ROUNDS - 1);
    image_close(original);
}

static void survives_damaged_files(void **state)
{
    (void)state;
    survive_damage("gcc -O2 -g", "library.c", 1);
    survive_damage("clang -O2 -g -shared -fPIC", "stores.c", 2);
    survive_damage("g++ -O2 -g -shared -fPIC", "stores.cc", 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(survives_damaged_files)};
    return cmocka_run_group_tests(tests, scratch_create, scratch_remove);
}
