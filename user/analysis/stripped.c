#include "analysis/stripped.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/intern.h"
#include "base/util.h"
#include "runtime/code.h"
#include "runtime/native.h"
#include "symbols/elf/elf_file.h"
#include "symbols/names.h"
#include "x86/disassemble.h"

#define INSTRUCTIONS_AROUND 4
#define LONGEST_NAME 200

static struct global global_at(const module_vec *modules, uint64_t address)
{
    vec_for_each (each, modules) {
        const struct module *module = *each;
        struct global global = {.module_address = address - module->bias};
        if (!module->image || module->gone || !image_occupies(module->image, global.module_address))
            continue;
        global.module = image_path(module->image);
        const char *section = elf_file_place_in_section(
            image_file(module->image), global.module_address, &global.section_offset);
        AUTO_FREE char *name = section ? xasprintf("%.*s", LONGEST_NAME, section) : NULL;
        global.section = intern(name);
        return global;
    }
    return (struct global){0};
}

static const char *nearest_symbol(const struct image *image, const struct function *function,
                                  uint64_t address)
{
    size_t count;
    const struct function *first = image_functions(image, &count);
    while (function > first && !function->name)
        function--;
    if (!function->name)
        return NULL;
    AUTO_FREE char *text =
        xasprintf("%s+0x%" PRIx64, readable_name(function->name), address - function->start);
    return intern(text);
}

/* The calls are what tells a reader most: a lock, or an allocation. */
static void write_instruction(FILE *out, const struct image *image, const struct listing *code,
                              const struct instruction *instruction, bool is_marked)
{
    AUTO_FREE char *text = disassemble(code, instruction);
    bool leaves = instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP;
    const char *callee = leaves ? readable_name(native_callee_of(image, instruction, 0)) : NULL;
    escape_print_line(out, "%s 0x%" PRIx64 "  %s%s%.*s%s", is_marked ? "=>" : "  ",
                      instruction->address, text, callee ? " <" : "", LONGEST_NAME, callee ?: "",
                      callee ? ">" : "");
}

static const char *code_around(const struct image *image, const struct function *function,
                               uint64_t inside)
{
    struct listing code = code_of(image, function);
    uint64_t latest[INSTRUCTIONS_AROUND + 1];
    size_t count = 0;
    listing_for_each (step, &code) {
        if (step.address > inside)
            break;
        latest[count++ % ARRAY_SIZE(latest)] = step.address;
    }

    AUTO_FREE char *text = NULL;
    size_t size, before = MIN(count, ARRAY_SIZE(latest));
    FILE *out = count ? open_memstream(&text, &size) : NULL;
    if (!out)
        return NULL;
    struct instruction step = {.address = latest[(count - before) % ARRAY_SIZE(latest)]};
    for (size_t i = 0; i < before + INSTRUCTIONS_AROUND; i++) {
        if (!listing_decode(&code, instruction_end(&step), &step))
            break;
        write_instruction(out, image, &code, &step, inside - step.address < step.length);
    }
    return fclose(out) == 0 ? intern(text) : NULL;
}

void stripped_describe(const struct decoded_access *decoded, struct access *access)
{
    access->global = global_at(decoded->modules, access->address);
    const struct frame *top = access_top(access);
    if (top->file)
        return;
    /* The stack of an access inside a helper starts at the return address of its call. */
    uint64_t inside = top->address - (top->address != decoded->found.instruction.address);
    const struct module *module = modules_at(decoded->modules, inside);
    const struct function *function = module_function_at(module, inside);
    if (!function)
        return;
    access->code = code_around(module->image, function, inside - module->bias);
    if (!function->name)
        access->nearest_symbol = nearest_symbol(module->image, function, top->module_address);
}
