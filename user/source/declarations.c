#include "source/declarations.h"

#include <dwarf.h>

#include "base/util.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/type_path.h"

/* Damaged types may form a cycle. */
#define MAX_TYPE_DEPTH 32

/* The classes of libstdc++, libc++ and Rust. C's _Atomic has a tag instead. */
static const char *const atomic_class_prefixes[] = {
    "atomic<",     "atomic_flag", "atomic_ref<", "__atomic_", "__cxx_atomic_", "Atomic<",
    "AtomicPtr<",  "AtomicBool",  "AtomicI8",    "AtomicI16", "AtomicI32",     "AtomicI64",
    "AtomicIsize", "AtomicU8",    "AtomicU16",   "AtomicU32", "AtomicU64",     "AtomicUsize",
};

static void add_declaration(Dwarf_Die *die, void *context)
{
    declaration_vec *declarations = context;
    const char *name = dwarf_diename(die);
    if (name)
        vec_push(declarations, (struct declaration){name, *die});
}

declaration_vec declarations_of(Dwarf_Die *unit)
{
    declaration_vec declarations = {0};
    debug_walk(unit, add_declaration, &declarations);
    return declarations;
}

static bool is_class(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static bool is_atomic(Dwarf_Die *type)
{
    const char *name = is_class(type) ? dwarf_diename(type) : NULL;
    for (size_t i = 0; name && i < ARRAY_SIZE(atomic_class_prefixes); i++)
        if (starts_with(name, atomic_class_prefixes[i]))
            return true;
    return dwarf_tag(type) == DW_TAG_atomic_type;
}

/* Follows typedefs, qualifiers, arrays and pointers alike. */
static bool leads_to_atomic(Dwarf_Die die)
{
    for (int depth = 0; depth < MAX_TYPE_DEPTH; depth++) {
        if (is_atomic(&die))
            return true;
        if (!type_of(&die, &die))
            break;
    }
    return false;
}

enum name_kind declarations_look_up(const declaration_vec *declarations, const struct token *name)
{
    enum name_kind kind = NAME_UNDECLARED;
    vec_for_each (declaration, declarations) {
        if (strncmp(declaration->name, name->text, name->length) != 0)
            continue;
        char next = declaration->name[name->length];
        if (next != '\0' && next != '<') /* a template's name has its arguments */
            continue;
        if (leads_to_atomic(declaration->die))
            return NAME_ATOMIC;
        kind = NAME_ORDINARY;
    }
    return kind;
}

/* Moves `type` to that of its member or base class at `*offset`, and `*offset` into it. */
static bool enter_member(Dwarf_Die *type, uint64_t *offset)
{
    Dwarf_Die member, inner;
    if (dwarf_child(type, &member) != 0)
        return false;
    do {
        Dwarf_Attribute attribute;
        Dwarf_Word start, size;
        if (dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute), &start) ||
            !type_of(&member, &inner) || dwarf_aggregate_size(&inner, &size) != 0)
            continue;
        if (*offset - start < size) {
            *type = inner;
            *offset -= start;
            return true;
        }
    } while (dwarf_siblingof(&member, &member) == 0);
    return false;
}

/*
 * Moves one step towards the scalar at `*offset`. A union is a dead end: any member may be meant.
 */
static bool enter(Dwarf_Die *type, uint64_t *offset)
{
    Dwarf_Word size;
    switch (dwarf_tag(type)) {
    case DW_TAG_variable:
    case DW_TAG_typedef:
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
        return type_of(type, type);
    case DW_TAG_array_type:
        if (!type_of(type, type))
            return false;
        if (dwarf_aggregate_size(type, &size) == 0 && size > 0)
            *offset %= size;
        return true;
    default:
        return is_class(type) && enter_member(type, offset);
    }
}

static bool is_atomic_at(Dwarf_Die die, uint64_t offset)
{
    for (int depth = 0; depth < MAX_TYPE_DEPTH && enter(&die, &offset); depth++)
        if (is_atomic(&die))
            return true;
    return false;
}

static bool lies_at(Dwarf_Attribute *location, uint64_t address)
{
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_getlocation(location, &ops, &count) != 0 || count != 1)
        return false;
    if (ops->atom == DW_OP_addr)
        return ops->number == address;
    Dwarf_Attribute entry;
    Dwarf_Addr value;
    return ops->atom == DW_OP_addrx && dwarf_getlocation_attr(location, ops, &entry) == 0 &&
           dwarf_formaddr(&entry, &value) == 0 && value == address;
}

static bool declares(struct declaration *declaration, const struct variable *variable)
{
    Dwarf_Attribute location;
    if (dwarf_tag(&declaration->die) != DW_TAG_variable)
        return false;
    if (dwarf_attr(&declaration->die, DW_AT_location, &location))
        return lies_at(&location, variable->address);
    /* It is defined in another unit. */
    const char *symbol = debug_linkage_name(&declaration->die);
    return dwarf_hasattr(&declaration->die, DW_AT_external) &&
           strcmp(symbol ? symbol : declaration->name, variable->name) == 0;
}

bool declarations_show_atomic(const declaration_vec *declarations, const struct variable *variable,
                              uint64_t offset)
{
    vec_for_each (declaration, declarations)
        if (declares(declaration, variable) && is_atomic_at(declaration->die, offset))
            return true;
    return false;
}
