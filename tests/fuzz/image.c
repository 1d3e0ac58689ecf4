/* An ELF file, and every question that its symbols, .eh_frame and DWARF answer. */
#include <fcntl.h>
#include <sanitizer/asan_interface.h>

#include "base/util.h"
#include "fuzz/fuzz.h"
#include "runtime/patching.h"
#include "runtime/references.h"
#include "source/source.h"
#include "symbols/dwarf/type_path.h"
#include "symbols/image_parts.h"
#include "symbols/location.h"
#include "symbols/unwind.h"

#define SEED_SOURCE "tests/fuzz/seeds/native"
#define PAGE_BYTES 4096
#define MAX_FUNCTIONS 12
#define MAX_VARIABLES 4
#define ADDRESSES_PER_FUNCTION 3

enum {
    DWARF_BX = 3,
    DWARF_DI = 5,
};

/*
 * The file is mapped, so ASan would miss a read beyond its end. The linker sends our calls to
 * libelf through these, which put the rest of the last page out of bounds.
 */
typeof(elf_begin) __real_elf_begin, __wrap_elf_begin;
typeof(elf_end) __real_elf_end, __wrap_elf_end;

static void mark_slack(Elf *elf, void (*mark)(const volatile void *start, size_t size))
{
    size_t size;
    const char *bytes = elf_rawfile(elf, &size);
    if (bytes)
        mark(bytes + size, -size % PAGE_BYTES);
}

Elf *__wrap_elf_begin(int fd, Elf_Cmd command, Elf *parent)
{
    Elf *elf = __real_elf_begin(fd, command, parent);
    mark_slack(elf, __asan_poison_memory_region);
    return elf;
}

int __wrap_elf_end(Elf *elf)
{
    mark_slack(elf, __asan_unpoison_memory_region);
    return __real_elf_end(elf);
}

/* Whatever path the input names, it gets the source of the seeds. */
static int open_source(void *context, const char *path)
{
    (void)context;
    return open(ends_with(path, ".cc") ? SEED_SOURCE ".cc" : SEED_SOURCE ".c", O_RDONLY);
}

static void symbolize(struct image *image, uint64_t address)
{
    frame_vec frames = {0};
    image_symbolize(image, address, false, &frames);
    assert(frames.count > 0);
    vec_free(&frames);
}

static void unwind(struct image *image, uint64_t address)
{
    const uint64_t words[16] = {1, 2, 3, 4};
    struct unwind_state state = {
        .registers = {[UNWIND_SP] = 64, [UNWIND_BP] = 96},
        .stack = (const uint8_t *)words,
        .stack_address = 64,
        .stack_size = sizeof(words),
    };
    struct unwind_state before = state;
    if (unwind_step(image, address, &state) == UNWIND_STUCK)
        assert(memcmp(state.registers, before.registers, sizeof(state.registers)) == 0);
}

static void follow_type(Dwarf_Die type, uint64_t offset)
{
    struct type_path path;
    for (int depth = 0; depth < 2 && type_path_find(type, offset, 8, &path); depth++) {
        touch(path.text);
        touch(path.owner);
        if (!path.is_pointer)
            return;
        type = path.pointee;
    }
}

static void follow_occupants(occupant_vec occupants)
{
    vec_for_each (occupant, &occupants) {
        touch(occupant->name);
        follow_type(occupant->type, occupant->offset);
    }
    vec_free(&occupants);
}

static void name_locals(struct image *image, uint64_t address)
{
    follow_occupants(location_of_register(image, address, DWARF_BX));
    follow_occupants(location_of_register(image, address, DWARF_DI));
    follow_occupants(location_of_slot(image, address, UNWIND_SP, 8));
    follow_occupants(location_of_slot(image, address, UNWIND_BP, -24));
}

static void name_static(struct image *image, const struct variable *variable, uint64_t code)
{
    struct occupant occupant;
    if (!location_of_static(image, variable->address, code, &occupant))
        return;
    touch(occupant.name);
    for (uint64_t offset = 0; offset < 48; offset += 8)
        follow_type(occupant.type, offset);
}

static void ask_about(struct image *image, uint64_t address, uint64_t data, bool is_write)
{
    symbolize(image, address);
    unwind(image, address);
    name_locals(image, address);
    image_has_rseq_in(image, address, 1);
    struct source_query query = {
        .instruction = address, .data = data, .is_write = is_write, .open = open_source};
    struct source_finding finding = source_examine(image, &query);
    assert(is_write || finding.atomicity != ATOMICITY_PLAIN);
}

static void check_functions(const struct image *image)
{
    size_t count;
    const struct function *functions = image_functions(image, &count);
    for (size_t i = 0; i < count; i++) {
        const struct function *function = &functions[i];
        touch(function->name);
        assert(i == 0 || function[-1].start + function[-1].size <= function->start);
        assert(image_bytes(image, function->start, function->size));
        assert(image_function_at(image, function->start + function->size - 1) == function);
    }
}

static void search_code(const struct image *image)
{
    patching_sign_in(image, true);
    reference_vec pointers = {0};
    references_find_function_pointers(image, &pointers);
    vec_free(&pointers);
}

static void ask_about_code(struct image *image)
{
    size_t count, variable_count, asked = 0;
    const struct function *functions = image_functions(image, &count);
    const struct variable *variables = image_variables(image, &variable_count);
    for (size_t i = 0; i < MIN(count, MAX_FUNCTIONS); i++) {
        image_function_file(image, &functions[i]);
        for (uint64_t part = 0; part < ADDRESSES_PER_FUNCTION; part++, asked++) {
            uint64_t offset = functions[i].size * part / ADDRESSES_PER_FUNCTION;
            uint64_t data = variable_count ? variables[asked % variable_count].address : 0;
            ask_about(image, functions[i].start + offset, data + part * 8, part != 1);
        }
    }
    for (size_t i = 0; i < MIN(variable_count, MAX_VARIABLES); i++)
        name_static(image, &variables[i], count ? functions[0].start : 0);
}

static void ask_about_file(const struct image *image)
{
    vec_for_each (section, &image->file.sections) {
        for (uint64_t offset = 0; offset <= 32; offset += 8) {
            touch(image_import_at(image, section->header.sh_addr + offset));
            touch(image_import_in_slot(image, section->header.sh_addr + offset));
        }
    }
    touch(image_soname(image));
    image_function_named(image, "main");
    image_checks_itself(image);
    image_load_bias(image, 0, 0, &(uint64_t){0});
}

void fuzz(const uint8_t *data, size_t size)
{
    unsetenv("DEBUGINFOD_URLS"); /* or every build id that the fuzzer makes up is asked for */
    struct image *image;
    if (!succeeded(image_open(fuzz_file(data, size), "input", &image)))
        return;
    check_functions(image);
    search_code(image);
    ask_about_code(image);
    ask_about_file(image);
    image_close(image);
}
