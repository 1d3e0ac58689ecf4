/*
 * GNU ld never folds. lld and mold leave a symbol for each function that they fold. gold drops the
 * symbols of static ones, but points their debug information at the copy that it keeps.
 */
#include "symbols/folding.h"

#include <ctype.h>

#include "base/util.h"
#include "symbols/image_parts.h"

#define CALL_OPCODE 0xe8

/* What .symtab says of a function, and of itself. */
struct symbols {
    size_t names;
    bool has_files, has_static_functions;
    bool is_from_gnu_ld;
};

/* A C++ constructor or destructor has two symbols, with C1 and C2 or with D1 and D2 in them. */
static bool are_variants(const char *a, const char *b)
{
    size_t at = 0;
    while (a[at] && a[at] == b[at])
        at++;
    bool is_pair = (a[at] == '1' && b[at] == '2') || (a[at] == '2' && b[at] == '1');
    return is_pair && starts_with(a, "_ZN") && at > 0 && strchr("CD", a[at - 1]) &&
           strcmp(a + at + 1, b + at + 1) == 0;
}

/* Every linker defines these, but the others hide them or give them no type. */
static bool is_mark_of_gnu_ld(const struct symbol *symbol)
{
    return symbol->type == STT_OBJECT && symbol->is_local && !symbol->is_hidden &&
           (!strcmp(symbol->name, "_GLOBAL_OFFSET_TABLE_") || !strcmp(symbol->name, "_DYNAMIC"));
}

static struct symbols read_symbols(const struct elf_file *file, const struct function *function)
{
    struct symbols found = {0};
    const char *first = NULL;
    struct symbol symbol;
    for (struct elf_cursor at = {0}; elf_file_next_symbol(file, &at, &symbol);) {
        if (file->sections.items[at.section].header.sh_type != SHT_SYMTAB)
            continue;
        found.has_files |= symbol.type == STT_FILE;
        found.has_static_functions |= symbol.type == STT_FUNC && symbol.is_local;
        found.is_from_gnu_ld |= is_mark_of_gnu_ld(&symbol);
        if (symbol.type != STT_FUNC || symbol.address != function->start ||
            ends_with(symbol.name, ".localalias"))
            continue;
        found.names += !first || !are_variants(first, symbol.name);
        first = first ?: symbol.name;
    }
    return found;
}

static bool comment_has(const struct elf_file *file, const char *text)
{
    const struct section *comment = elf_file_section(file, ".comment");
    return comment && memmem(comment->bytes, comment->header.sh_size, text, strlen(text));
}

/* Linkers fold whole sections, and each range of a unit is one section. */
static bool shares_section(const struct image *image, const struct debug_place *place)
{
    const struct function *first = image_function_at(image, place->section.start);
    const struct function *last = image_function_at(image, place->section.end - 1);
    return first && last && first != last;
}

static bool calls_directly(const struct image *image, uint64_t caller,
                           const struct function *function)
{
    const uint8_t *call = image_bytes(image, caller - CALL_BYTES, CALL_BYTES);
    int32_t distance;
    if (!call || call[0] != CALL_OPCODE)
        return false;
    memcpy(&distance, call + 1, sizeof(distance));
    return caller + distance == function->start;
}

/* Apart from what the C library adds to every program, under names that are reserved for it. */
static bool is_all_described(struct image *image)
{
    vec_for_each (function, &image->functions) {
        const char *name = function->name ?: "";
        bool is_reserved =
            (name[0] == '_' && !isupper((unsigned char)name[1])) || !strcmp(name, "atexit");
        if (!is_reserved && !debug_info_covers(image_debug_info(image), function->start))
            return false;
    }
    return true;
}

/* A static function leaves no trace if its object file, which is its caller's, was stripped. */
static bool would_leave_trace(struct image *image, const struct function *function,
                              const struct symbols *symbols, uint64_t caller)
{
    if (caller && !debug_info_covers(image_debug_info(image), caller - 1))
        return false;
    if (elf_file_section(image_headers(image), ".note.gnu.gold-version"))
        return calls_directly(image, caller, function) || is_all_described(image);
    const struct elf_file *file = image_symbol_file(image);
    return (comment_has(file, "LLD ") || comment_has(file, "mold ")) && symbols->has_files &&
           symbols->has_static_functions;
}

enum folding folding_of(struct image *image, const struct function *function,
                        const struct debug_place *place, uint64_t caller)
{
    struct symbols symbols = read_symbols(image_symbol_file(image), function);
    /* BOLT rewrites a file that is already linked, and folds as well. */
    if (symbols.is_from_gnu_ld && !elf_file_section(image_headers(image), ".note.bolt_info"))
        return FOLDING_NONE;
    if (symbols.names > 1 || debug_info_is_ambiguous(image_debug_info(image), function->start))
        return FOLDING_SEEN;
    bool is_alone = symbols.names == 1 && (shares_section(image, place) ||
                                           would_leave_trace(image, function, &symbols, caller));
    return is_alone ? FOLDING_NONE : FOLDING_POSSIBLE;
}
