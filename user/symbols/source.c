/* Asks the inlined frames, then the variable's type, then the source text. */
#include "symbols/source.h"

#include <dwarf.h>

#include "base/util.h"
#include "symbols/debug_info.h"
#include "symbols/declarations.h"
#include "symbols/image_parts.h"
#include "symbols/names.h"
#include "symbols/source_file.h"

#define MAX_INSTRUCTION_BYTES 15

static const char *const atomic_libraries[] = {"std::", "core::", "boost::"};

/* "atomic" must be in the path itself: std::vector<std::atomic<int>>::clear is no atomic. */
static bool is_atomic_function(const char *name)
{
    if (!name)
        return false;
    name += name[0] == '<'; /* Rust's <Type>::method */
    for (size_t i = 0; i < ARRAY_SIZE(atomic_libraries); i++)
        if (starts_with(name, atomic_libraries[i]))
            return memmem(name, strcspn(name, "<"), "atomic", strlen("atomic")) != NULL;
    return false;
}

static bool is_in_atomic_function(struct image *image, uint64_t address)
{
    frame_vec frames = {0};
    image_symbolize(image, address, false, &frames);
    bool found = false;
    vec_for_each (frame, &frames)
        found |= is_atomic_function(frame->function);
    vec_free(&frames);
    return found;
}

static bool is_atomic_global(struct image *image, const declaration_vec *declarations,
                             uint64_t address)
{
    size_t count;
    const struct variable *variables = image_variables(image, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = address - variables[i].address;
        if (offset < variables[i].size)
            return declarations_show_atomic(declarations, &variables[i], offset);
    }
    return false;
}

/*
 * `x = 1` on an _Atomic reads like any assignment, and DWARF 4 cannot mark the type. The code shows
 * it: a locked instruction, an XCHG, or from older compilers a MOV with an MFENCE after it.
 */
static bool is_fenced(struct image *image, const struct function *function, uint64_t address)
{
    size_t size = MIN(function->start + function->size - address, MAX_INSTRUCTION_BYTES + 3);
    const uint8_t *code = image_bytes(image, address, size);
    size_t at = 0;
    while (at + 1 < size && (code[at] == 0x66 || code[at] == 0x64 || (code[at] & 0xf0) == 0x40))
        at++; /* operand size, FS and REX */
    return code[at] == 0xf0 || code[at] == 0x86 || code[at] == 0x87 ||
           memmem(code, size, "\x0f\xae\xf0", 3);
}

struct names {
    struct image *image;
    const declaration_vec *declarations;
};

/* DWARF leaves out some of the functions that a unit only calls. */
static bool is_function_symbol(struct image *image, const struct token *name)
{
    struct symbol symbol;
    for (struct elf_cursor at = {0}; elf_file_next_symbol(image_symbol_file(image), &at, &symbol);)
        if (symbol.type == STT_FUNC && strncmp(symbol.name, name->text, name->length) == 0 &&
            symbol.name[name->length] == '\0')
            return true;
    return false;
}

static enum name_kind look_up(void *context, const struct token *name)
{
    const struct names *names = context;
    enum name_kind kind = declarations_look_up(names->declarations, name);
    return kind == NAME_UNDECLARED && is_function_symbol(names->image, name) ? NAME_ORDINARY : kind;
}

static enum source_evidence text_evidence(struct names *names, const struct source_query *query,
                                          struct position position)
{
    if (!position.file || position.line == 0)
        return SOURCE_UNKNOWN;
    AUTO_CLOSE int fd = query->open ? query->open(query->context, position.file) : -1;
    AUTO_FREE char *source = source_file_read(names->image, fd);
    if (!source)
        return SOURCE_UNKNOWN;
    return statement_evidence(&(struct statement_query){
        .source = source,
        .line = position.line,
        .column = position.column,
        .is_rust = ends_with(position.file, ".rs"),
        .is_write = query->is_write,
        .look_up = look_up,
        .context = names,
    });
}

/* After link-time optimisation, the code and its declarations are in different units. A partial
 * unit, which dwz makes, holds only some of them. */
static Dwarf_Die declaring_unit(struct debug_place *place)
{
    Dwarf_Attribute name;
    Dwarf_Die unit;
    if (dwarf_attr_integrate(&place->scopes[place->scope_count - 1], DW_AT_name, &name) &&
        dwarf_cu_die(name.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
        dwarf_tag(&unit) != DW_TAG_partial_unit)
        return unit;
    return place->unit;
}

enum source_evidence source_evidence_at(struct image *image, const struct source_query *query)
{
    const struct function *function = image_function_at(image, query->instruction);
    if (!function || function->is_go)
        return SOURCE_UNKNOWN;
    if (is_in_atomic_function(image, query->instruction))
        return SOURCE_ATOMIC;
    struct debug_place place;
    if (!debug_info_place(image_debug_info(image), query->instruction, &place) ||
        place.scope_count == 0)
        return SOURCE_UNKNOWN;

    Dwarf_Die unit = declaring_unit(&place);
    declaration_vec declarations = declarations_of(&unit);
    enum source_evidence evidence = SOURCE_ATOMIC;
    if (!query->data || !is_atomic_global(image, &declarations, query->data))
        evidence = text_evidence(&(struct names){image, &declarations}, query, place.position);
    vec_free(&declarations);

    if (evidence == SOURCE_PLAIN && is_fenced(image, function, query->instruction))
        return SOURCE_UNKNOWN;
    return evidence;
}
