/*
 * Asks the inlined frames, then the variable's type, then the source text, then the compiler. What
 * they say counts only if the code is not shared with another function.
 */
#include "source/source.h"

#include <dwarf.h>

#include "base/util.h"
#include "source/declarations.h"
#include "source/operands.h"
#include "source/producer.h"
#include "source/source_file.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/elf/elf_file.h"
#include "symbols/folding.h"
#include "symbols/location.h"
#include "symbols/names.h"

#define MAX_INSTRUCTION_BYTES 15
#define MAX_HEADERS 4096

/* Newer than dwarf.h. */
enum {
    LANGUAGE_C17 = 0x2c,
    LANGUAGE_C23 = 0x3e,
};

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

/*
 * `x = 1` on an _Atomic reads like any assignment, and DWARF 4 cannot mark the type. The code shows
 * it: a locked instruction, an XCHG, or from older compilers a MOV with an MFENCE after it.
 */
static bool is_fenced(struct image *image, uint64_t address)
{
    const struct function *function = image_function_at(image, address);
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
    const struct source_query *query;
    declaration_vec declarations;
    struct scope scope;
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
    enum name_kind kind = declarations_look_up(&names->declarations, name);
    return kind == NAME_UNDECLARED && is_function_symbol(names->image, name) ? NAME_ORDINARY : kind;
}

static char *read_source(struct image *image, const struct source_query *query, const char *path)
{
    AUTO_CLOSE int fd = path && query->open ? query->open(query->context, path) : -1;
    return source_file_read(image, fd);
}

/* A macro may stand in for a variable of its own name, and lead to something of another type. */
static bool header_redefines(struct names *names, struct token_run statement)
{
    Dwarf_Files *files;
    size_t count;
    if (dwarf_getsrcfiles(&names->scope.unit, &files, &count) != 0 || count > MAX_HEADERS)
        return true;
    for (size_t i = 0; i < count; i++) {
        const char *path = debug_full_path(&names->scope.unit, dwarf_filesrc(files, i, NULL, NULL));
        if (!path || strstr(path, "/include/c++/") || starts_with(path, "/usr/include/"))
            continue;
        AUTO_FREE char *header = read_source(names->image, names->query, path);
        if (header && defines_any(header, statement))
            return true;
    }
    return false;
}

/* C has no overloading, and is_fenced() tells an _Atomic. */
static bool is_builtin(void *context, struct token_run statement)
{
    struct names *names = context;
    switch (dwarf_srclang(&names->scope.unit)) {
    case DW_LANG_C89:
    case DW_LANG_C:
    case DW_LANG_C99:
    case DW_LANG_C11:
    case LANGUAGE_C17:
    case LANGUAGE_C23:
        return true;
    case DW_LANG_Rust:
        return operands_are_builtin(&names->scope, statement, true);
    default:
        return operands_are_builtin(&names->scope, statement, false) &&
               !header_redefines(names, statement);
    }
}

/* Returns whether the byte that is accessed belongs to a global atomic. */
static bool note_global(struct names *names, const struct source_query *query)
{
    const struct variable *variable = image_variable_at(names->image, query->data);
    if (!variable)
        return false;
    /* A unit need not declare what another defines. */
    Dwarf_Die *die = &names->scope.global;
    if (location_find_static(names->image, variable->address, query->instruction, die) &&
        dwarf_diename(die))
        vec_push(&names->declarations, (struct declaration){dwarf_diename(die), *die});
    return declarations_show_atomic(&names->declarations, variable,
                                    query->data - variable->address);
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

/* Nothing else tells a read of an _Atomic from a plain one. */
static bool marks_atomic_types(Dwarf_Die *unit)
{
    Dwarf_Half version;
    return dwarf_cu_info(unit->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL) == 0 &&
           version >= 5;
}

static enum source_evidence read_statement(struct image *image, const struct source_query *query,
                                           struct debug_place *place, const char *source,
                                           bool is_from_gcc)
{
    struct names names = {.image = image, .query = query};
    names.scope = (struct scope){
        .function = place->scopes[place->scope_count - 1],
        .unit = declaring_unit(place),
        .address = query->instruction,
        .line = place->position.line,
    };
    names.declarations = declarations_of(&names.scope.unit);
    enum source_evidence evidence = SOURCE_UNKNOWN;
    if (query->data && note_global(&names, query))
        evidence = SOURCE_ATOMIC;
    else if (source)
        evidence = statement_evidence(&(struct statement_query){
            .source = source,
            .line = place->position.line,
            .column = place->position.column,
            .is_rust = ends_with(place->position.file, ".rs"),
            .is_from_gcc = is_from_gcc,
            .is_write = query->is_write,
            .variable = marks_atomic_types(&names.scope.unit) ? query->variable : NULL,
            .look_up = look_up,
            .is_builtin = is_builtin,
            .context = &names,
        });
    vec_free(&names.declarations);
    return evidence;
}

static struct source_finding doubted(enum doubt doubt)
{
    return (struct source_finding){.atomicity = ATOMICITY_UNKNOWN, .doubt = doubt};
}

/* What the debug information says, if it is of the function that ran. */
static struct source_finding take_at_face_value(struct image *image,
                                                const struct source_query *query,
                                                struct debug_place *place, bool is_from_gcc)
{
    struct position position = place->position;
    bool has_line =
        position.file && position.line && place->scope_count &&
        !debug_info_lines_are_mixed(image_debug_info(image), &place->unit, query->instruction);
    AUTO_FREE char *source = has_line ? read_source(image, query, position.file) : NULL;

    enum source_evidence evidence = SOURCE_UNKNOWN;
    if (is_in_atomic_function(image, query->instruction))
        evidence = SOURCE_ATOMIC;
    else if (place->scope_count)
        evidence = read_statement(image, query, place, source, is_from_gcc);
    if (evidence == SOURCE_ATOMIC)
        return (struct source_finding){.atomicity = ATOMICITY_ATOMIC};

    /* gcc makes one load of a plain and an atomic one, under either line. LLVM gives it none. */
    if (!query->is_write && (evidence == SOURCE_PLAIN || evidence == SOURCE_MERGEABLE))
        return (struct source_finding){
            .atomicity = ATOMICITY_PLAIN,
            .may_be_invented =
                is_from_gcc && (evidence == SOURCE_MERGEABLE || place->scope_count > 1),
        };

    /* LLVM makes one unlocked instruction of an atomic load and store. gcc does not. */
    bool is_plain_update = query->is_update && is_from_gcc && evidence != SOURCE_ASSEMBLY;
    if ((evidence == SOURCE_PLAIN || is_plain_update) && !is_fenced(image, query->instruction))
        return (struct source_finding){.atomicity = ATOMICITY_PLAIN};
    if (!place->scope_count)
        return doubted(DOUBT_NO_DEBUG_INFO);
    if (has_line && !source)
        return doubted(DOUBT_NO_SOURCE);
    return doubted(evidence == SOURCE_UNTYPED ? DOUBT_TYPES : DOUBT_STATEMENT);
}

struct source_finding source_examine(struct image *image, const struct source_query *query)
{
    const struct function *function = image_function_at(image, query->instruction);
    if (!function || function->is_go)
        return doubted(DOUBT_NO_DEBUG_INFO);
    struct debug_place place;
    if (!debug_info_place(image_debug_info(image), query->instruction, &place))
        return is_in_atomic_function(image, query->instruction)
                   ? (struct source_finding){.atomicity = ATOMICITY_ATOMIC}
                   : doubted(DOUBT_NO_DEBUG_INFO);

    struct producer producer = producer_of(&place.unit, query->open, query->context);
    struct source_finding finding = take_at_face_value(image, query, &place, producer.is_gcc);
    enum folding folding = folding_of(image, function, &place, query->caller);
    if (folding == FOLDING_SEEN ||
        (folding == FOLDING_POSSIBLE && finding.atomicity == ATOMICITY_PLAIN))
        finding = doubted(DOUBT_FOLDING);
    finding.may_be_invented |= producer.may_invent_stores;
    return finding;
}
