/*
 * Asks the inlined frames, then the variable's type, then the source text, then the compiler. What
 * they say counts only if the code is not shared with another function.
 */
#include "source/source.h"

#include <dwarf.h>

#include "base/util.h"
#include "source/declarations.h"
#include "source/frames.h"
#include "source/operands.h"
#include "source/producer.h"
#include "source/statement.h"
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

/*
 * `x = 1` on an _Atomic reads like any assignment, and DWARF 4 cannot mark the type. The code shows
 * it: a locked instruction, an XCHG, or from older compilers a MOV with an MFENCE after it.
 */
static bool is_fenced(struct image *image, uint64_t address)
{
    const struct function *function = image_function_at(image, address);
    size_t size = MIN(function->start + function->size - address, MAX_INSTRUCTION_BYTES + 3);
    const uint8_t *code = image_bytes(image, address, size);
    if (!code)
        return true;
    size_t at = 0;
    while (at + 1 < size && (code[at] == 0x66 || code[at] == 0x64 || (code[at] & 0xf0) == 0x40))
        at++; /* operand size, FS and REX */
    return code[at] == 0xf0 || code[at] == 0x86 || code[at] == 0x87 ||
           memmem(code, size, "\x0f\xae\xf0", 3);
}

struct names {
    struct image *image;
    const struct source_query *query;
    const char *source;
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

static int open_source(const struct source_query *query, const char *path)
{
    return path && query->open ? query->open(query->context, path) : -1;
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
        AUTO_CLOSE int fd = open_source(names->query, path);
        AUTO_FREE char *header = source_file_read(fd);
        if (header && defines_any(header, statement))
            return true;
    }
    return false;
}

static bool is_c(Dwarf_Die *unit)
{
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17 || language == LANGUAGE_C23;
}

/* C has no overloading, and is_fenced() tells an _Atomic. */
static bool is_builtin(void *context, struct token_run run)
{
    struct names *names = context;
    if (is_c(&names->scope.unit))
        return true;
    if (dwarf_srclang(&names->scope.unit) == DW_LANG_Rust)
        return operands_are_builtin(&names->scope, run, true);
    return operands_are_builtin(&names->scope, run, false) && !defines_any(names->source, run) &&
           !header_redefines(names, run);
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

/* -g1 and -gline-tables-only describe functions, and nothing else. */
static bool has_types(const declaration_vec *declarations)
{
    vec_for_each (declaration, declarations)
        if (dwarf_hasattr(&declaration->die, DW_AT_type))
            return true;
    return false;
}

static uint32_t line_of_function(struct debug_place *place)
{
    int line;
    return place->scope_count == 1 && dwarf_decl_line(place->scopes, &line) == 0 ? line : 0;
}

static struct source_finding doubted(enum doubt doubt, const char *subject)
{
    return (struct source_finding){.doubt = doubt, .subject = subject};
}

/*
 * A compiler moves a load ahead of its guard if it cannot fault, which LLVM knows of C++'s
 * references too. gcc also moves one that can, to choose between adjacent fields or to pass a field
 * in place of its pointer. The value then has no sure effect in its own statement, unless the
 * callee is inlined and its tests change places.
 */
static bool stays_behind_guard(struct names *names, const struct debug_place *place,
                               struct producer producer)
{
    const struct source_query *query = names->query;
    return query->may_fault &&
           (producer.is_gcc ? !query->effect_is_branch || place->scope_count == 1
                            : is_c(&names->scope.unit));
}

/* No compiler makes up a call, and LLVM gives no load that it has moved up a position of its own.
 */
static bool is_surely_read(struct names *names, struct statement_finding statement,
                           const struct debug_place *place, struct producer producer)
{
    bool has_stayed = producer.is_llvm && place->position.is_own;
    bool is_used = statement.has_effect && !statement.is_conditional;
    return statement.is_read_on_entry || (has_stayed && (statement.is_at_variable || is_used)) ||
           (is_used && names->query->effect_is_call) ||
           (statement.has_effect && stays_behind_guard(names, place, producer));
}

static struct source_finding ask_statement(struct names *names, struct debug_place *place,
                                           struct producer producer)
{
    static const struct source_finding findings[] = {
        [SOURCE_UNKNOWN] = {.doubt = DOUBT_STATEMENT},
        [SOURCE_ATOMIC] = {.atomicity = ATOMICITY_ATOMIC},
        [SOURCE_ASSEMBLY] = {.doubt = DOUBT_ASSEMBLY},
        [SOURCE_PREFIXED] = {.doubt = DOUBT_PRAGMA},
        [SOURCE_UNTYPED] = {.doubt = DOUBT_TYPES},
        [SOURCE_PLAIN] = {.atomicity = ATOMICITY_PLAIN},
        [SOURCE_MERGEABLE] = {.atomicity = ATOMICITY_PLAIN},
    };
    const struct source_query *query = names->query;
    struct position at = place->position;
    struct debug_place effect = {0};
    if (query->effect)
        debug_info_place(image_debug_info(names->image), query->effect, &effect);
    struct statement_finding statement = statement_examine(&(struct statement_query){
        .source = names->source,
        .line = at.line,
        .column = at.column,
        .is_c = is_c(&names->scope.unit),
        .is_rust = ends_with(at.file, ".rs"),
        .is_from_gcc = producer.is_gcc,
        .is_write = query->is_write,
        .is_update = query->is_update,
        .variable = query->variable,
        .function_line = line_of_function(place),
        .effect_line = effect.position.file == at.file ? effect.position.line : 0,
        .effect_column = effect.position.column,
        .look_up = look_up,
        .is_builtin = is_builtin,
        .context = names,
    });
    struct source_finding finding =
        statement.macro ? doubted(DOUBT_MACRO, statement.macro) : findings[statement.evidence];
    if (finding.doubt == DOUBT_STATEMENT && !at.column)
        finding.doubt = DOUBT_NO_POSITION;
    if (!query->is_write && finding.atomicity == ATOMICITY_PLAIN &&
        !marks_atomic_types(&names->scope.unit))
        finding = doubted(DOUBT_STATEMENT, NULL);

    finding.quote = source_quote(names->source, at.line);
    finding.is_volatile = statement.is_volatile;
    finding.is_surely_read = is_surely_read(names, statement, place, producer);
    /* gcc makes one load of a plain and an atomic one, under either line. LLVM gives it none. */
    finding.may_be_merged =
        producer.is_gcc && (statement.evidence == SOURCE_MERGEABLE || place->scope_count > 1);
    return finding;
}

static struct source_finding ask_source(struct names *names, struct debug_place *place,
                                        struct producer producer)
{
    struct position at = place->position;
    if (!has_types(&names->declarations))
        return doubted(DOUBT_NO_TYPES, NULL);
    if (!at.file || !at.line)
        return doubted(DOUBT_NO_POSITION, NULL);
    AUTO_CLOSE int fd = open_source(names->query, at.file);
    AUTO_FREE char *source = source_file_read(fd);
    if (!source)
        return doubted(DOUBT_NO_SOURCE, at.file);
    if (image_fd(names->image) < 0 ? source_misses_rows(source, &place->unit, at)
                                   : source_file_is_newer(fd, names->image))
        return doubted(DOUBT_OTHER_SOURCE, at.file);
    names->source = source;
    struct source_finding finding = ask_statement(names, place, producer);
    names->source = NULL;
    return finding;
}

static struct source_finding ask_unit(struct image *image, const struct source_query *query,
                                      struct debug_place *place, struct producer producer)
{
    if (!place->scope_count)
        return doubted(dwarf_haschildren(&place->unit) > 0 ? DOUBT_NO_POSITION : DOUBT_NO_TYPES,
                       NULL);
    struct names names = {.image = image, .query = query};
    names.scope = (struct scope){
        .function = place->scopes[place->scope_count - 1],
        .unit = declaring_unit(place),
        .address = query->instruction,
        .line = place->position.line,
    };
    names.declarations = declarations_of(&names.scope.unit);
    struct source_finding finding = query->data && note_global(&names, query)
                                        ? (struct source_finding){.atomicity = ATOMICITY_ATOMIC}
                                        : ask_source(&names, place, producer);
    vec_free(&names.declarations);
    return finding;
}

/* What the debug information says, if it is of the function that ran. */
static struct source_finding take_at_face_value(struct image *image,
                                                const struct source_query *query,
                                                struct debug_place *place, struct producer producer)
{
    if (debug_info_lines_are_mixed(image_debug_info(image), &place->unit, query->instruction))
        place->position = (struct position){0};
    struct frames_finding frames = frames_examine(image, query->instruction);
    struct source_finding finding = {
        .atomicity = frames.atomicity,
        .is_volatile = frames.is_volatile,
        .is_surely_read = frames.atomicity == ATOMICITY_PLAIN,
    };
    /* A load without a position of its own may have been moved to where it is. */
    if (frames.atomicity == ATOMICITY_UNKNOWN ||
        (frames.atomicity == ATOMICITY_PLAIN && !query->is_write && !place->position.is_own))
        finding = ask_unit(image, query, place, producer);
    if (!query->is_write || finding.atomicity == ATOMICITY_ATOMIC)
        return finding;

    /* LLVM makes one unlocked instruction of an atomic load and store. gcc does not. */
    if (query->is_update && producer.is_gcc && finding.doubt != DOUBT_ASSEMBLY) {
        finding.atomicity = ATOMICITY_PLAIN;
        finding.doubt = DOUBT_NONE;
    }
    return finding.atomicity == ATOMICITY_PLAIN && is_fenced(image, query->instruction)
               ? doubted(DOUBT_STATEMENT, NULL)
               : finding;
}

struct source_finding source_examine(struct image *image, const struct source_query *query)
{
    const struct function *function = image_function_at(image, query->instruction);
    if (!function || function->is_go)
        return doubted(DOUBT_NO_DEBUG_INFO, NULL);
    struct debug_place place;
    if (!debug_info_place(image_debug_info(image), query->instruction, &place))
        return frames_examine(image, query->instruction).atomicity == ATOMICITY_ATOMIC
                   ? (struct source_finding){.atomicity = ATOMICITY_ATOMIC}
                   : doubted(DOUBT_NO_DEBUG_INFO, NULL);

    struct producer producer = producer_of(&place.unit, query->open, query->context);
    struct source_finding finding = take_at_face_value(image, query, &place, producer);
    enum folding folding = folding_of(image, function, &place, query->caller);
    bool rests_on_lines = finding.atomicity == ATOMICITY_PLAIN || finding.is_surely_read;
    if (folding == FOLDING_SEEN || (folding == FOLDING_POSSIBLE && rests_on_lines))
        finding = doubted(DOUBT_FOLDING, NULL);
    finding.may_be_invented = producer.may_invent_stores;
    return finding;
}
