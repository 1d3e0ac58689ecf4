#include "source/scope.h"

#include <dwarf.h>

#include "base/util.h"
#include "symbols/dwarf/type_path.h"

/* Damaged entries may form a cycle. */
#define MAX_DEPTH 32
#define MAX_ENTRIES 100000

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is declared here
#define for_each_child(child, parent)                                                \
    for (Dwarf_Die child, *more = dwarf_child(parent, &child) ? NULL : &child; more; \
         more = dwarf_siblingof(&child, &child) ? NULL : &child)
// NOLINTEND(bugprone-macro-parentheses)

static const struct type unknown = {TYPE_UNKNOWN};
static const struct type scalar = {.kind = TYPE_SCALAR};

static bool follow(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr(die, name, &attribute), die) != NULL;
}

static struct type pointer_type(Dwarf_Die *die)
{
    struct type type = {.kind = TYPE_POINTER, .is_array = dwarf_tag(die) == DW_TAG_array_type};
    if (!type_of(die, &type.die))
        return scalar;
    for_each_child (dimension, die)
        type.levels += dwarf_tag(&dimension) == DW_TAG_subrange_type;
    type.levels = MAX(type.levels, 1);
    return type;
}

/* Of a declaration, or of a type. */
static struct type type_from(Dwarf_Die die)
{
    for (int depth = 0; depth < MAX_DEPTH; depth++) {
        follow(&die, DW_AT_signature);
        switch (dwarf_tag(&die)) {
        case DW_TAG_base_type:
        case DW_TAG_enumerator:
        case DW_TAG_subprogram:
            return scalar;
        case DW_TAG_enumeration_type:
            return (struct type){.kind = TYPE_ENUM};
        case DW_TAG_pointer_type:
        case DW_TAG_array_type:
            return pointer_type(&die);
        case DW_TAG_structure_type:
        case DW_TAG_class_type:
        case DW_TAG_union_type:
            return (struct type){.kind = TYPE_CLASS, .die = die};
        case DW_TAG_atomic_type:
            return unknown;
        default:
            if (!type_of(&die, &die))
                return unknown;
        }
    }
    return unknown;
}

struct type type_pointee(struct type pointer)
{
    if (pointer.kind != TYPE_POINTER)
        return unknown;
    if (--pointer.levels > 0)
        return pointer;
    return pointer.die.addr ? type_from(pointer.die) : scalar;
}

struct type type_pointer_to(struct type type)
{
    if (type.kind == TYPE_UNKNOWN || type.kind == TYPE_ENUM)
        return type;
    return (struct type){.kind = TYPE_POINTER, .die = type.die, .levels = type.levels + 1};
}

/* A search for the declarations of a name. */
struct match {
    const char *name;
    bool is_qualified;
    size_t count, entries;
    struct type type; /* that all of them have */
};

static bool agree(struct type a, struct type b)
{
    for (int depth = 0; depth < MAX_DEPTH && a.kind == TYPE_POINTER && a.kind == b.kind; depth++) {
        a = type_pointee(a);
        b = type_pointee(b);
    }
    return a.kind == b.kind && a.die.addr == b.die.addr;
}

static void offer(struct match *match, struct type type)
{
    match->type = match->count++ == 0 || agree(match->type, type) ? type : unknown;
}

static bool is_named(Dwarf_Die *die, const char *name)
{
    const char *own = dwarf_diename(die);
    return own && strcmp(own, name) == 0;
}

static bool may_go_deeper(struct match *match, int depth)
{
    if (depth < MAX_DEPTH && match->entries++ < MAX_ENTRIES)
        return true;
    offer(match, unknown);
    return false;
}

/* A class that is returned by value has a destructor, which runs as part of the statement. */
static struct type result_of(Dwarf_Die *function)
{
    Dwarf_Die result, peeled;
    if (!type_of(function, &result) || dwarf_peel_type(&result, &peeled) != 0)
        return unknown;
    struct type type = type_from(result);
    return type.kind != TYPE_CLASS || dwarf_tag(&peeled) == DW_TAG_reference_type ? type : unknown;
}

static void find_member(struct match *match, struct type owner, int depth)
{
    if (owner.kind != TYPE_CLASS || !may_go_deeper(match, depth))
        return;
    size_t before = match->count;
    for_each_child (child, &owner.die) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_member && !dwarf_diename(&child))
            find_member(match, type_from(child), depth + 1);
        else if ((tag == DW_TAG_member || tag == DW_TAG_variable ||
                  tag == DW_TAG_template_value_parameter) &&
                 is_named(&child, match->name))
            offer(match, type_from(child));
        else if (tag == DW_TAG_subprogram && is_named(&child, match->name))
            offer(match, result_of(&child));
    }
    if (match->count > before)
        return;
    for_each_child (child, &owner.die)
        if (dwarf_tag(&child) == DW_TAG_inheritance)
            find_member(match, type_from(child), depth + 1);
}

struct type type_member(struct type owner, const char *name)
{
    struct match match = {.name = name};
    find_member(&match, owner, 0);
    return match.type;
}

static bool is_local(Dwarf_Die *die, const char *name)
{
    int tag = dwarf_tag(die);
    return (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter ||
            tag == DW_TAG_template_value_parameter) &&
           is_named(die, name);
}

/* 0 for a parameter that the compiler added, such as `this`. */
static int64_t declared_at(Dwarf_Die *die)
{
    int line;
    return dwarf_decl_line(die, &line) == 0 ? line : 0;
}

/* The line of the innermost local of that name that is surely in scope, or -1. */
static int64_t visible_since(const struct scope *scope, const char *name)
{
    int64_t since = -1;
    Dwarf_Die block = scope->function;
    for (int depth = 0; depth < MAX_DEPTH && block.addr; depth++) {
        Dwarf_Die outer = block;
        block.addr = NULL;
        for_each_child (child, &outer) {
            if (is_local(&child, name) && declared_at(&child) <= scope->line)
                since = MAX(since, declared_at(&child));
            else if (dwarf_tag(&child) == DW_TAG_lexical_block &&
                     dwarf_haspc(&child, scope->address) > 0)
                block = child;
        }
    }
    return since;
}

static void find_locals(struct match *match, Dwarf_Die *block, int64_t first_line,
                        int64_t last_line, int depth)
{
    if (!may_go_deeper(match, depth))
        return;
    for_each_child (child, block) {
        if (dwarf_tag(&child) == DW_TAG_lexical_block)
            find_locals(match, &child, first_line, last_line, depth + 1);
        else if (is_local(&child, match->name) && declared_at(&child) >= first_line &&
                 declared_at(&child) <= last_line)
            offer(match, type_from(child));
    }
}

/*
 * Returns whether the name is surely a local's. An inlined copy of a function may leave some out,
 * and the original, which has them all, does not say where their blocks end.
 */
static bool find_local(struct match *match, const struct scope *scope)
{
    int64_t since = visible_since(scope, match->name);
    Dwarf_Die original = scope->function;
    for (int depth = 0; depth < MAX_DEPTH && follow(&original, DW_AT_abstract_origin); depth++)
        continue;
    find_locals(match, &original, since, scope->line, 0);
    return since >= 0;
}

static struct type own_object(const struct scope *scope)
{
    struct match match = {.name = "this"};
    find_local(&match, scope);
    return type_pointee(match.type);
}

/* In a lambda from clang, `this` is the closure, whose members are what it captured. */
static struct type captured_object(struct type closure)
{
    return type_pointee(type_member(closure, "this"));
}

static void consider_global(Dwarf_Die *die, void *context)
{
    struct match *match = context;
    int tag = dwarf_tag(die);
    bool is_static_member = tag == DW_TAG_member && dwarf_hasattr(die, DW_AT_declaration);
    bool is_value = tag == DW_TAG_variable || tag == DW_TAG_enumerator ||
                    (is_static_member && match->is_qualified);
    if (is_value && is_named(die, match->name))
        offer(match, type_from(*die));
}

static void consider_function(Dwarf_Die *die, void *context)
{
    struct match *match = context;
    if (dwarf_tag(die) == DW_TAG_subprogram && is_named(die, match->name))
        offer(match, scalar);
}

struct type scope_value(const struct scope *scope, const char *name, bool is_qualified)
{
    struct type object = own_object(scope), captured = captured_object(object);
    if (strcmp(name, "this") == 0)
        return type_pointer_to(captured.kind == TYPE_CLASS ? captured : object);

    struct match match = {.name = name, .is_qualified = is_qualified};
    if (!is_qualified && find_local(&match, scope))
        return match.type;
    size_t locals = match.count;
    find_member(&match, object, 0);
    if (match.count == locals)
        find_member(&match, captured, 0);
    if (!is_qualified && match.count > locals)
        return match.type;

    Dwarf_Die global = scope->global, unit = scope->unit;
    if (global.addr && is_named(&global, name))
        offer(&match, type_from(global));
    debug_walk_outside_functions(&unit, consider_global, &match);
    if (match.count == 0)
        debug_walk_outside_functions(&unit, consider_function, &match);
    return match.type;
}

static void consider_type(Dwarf_Die *die, void *context)
{
    struct match *match = context;
    int tag = dwarf_tag(die);
    bool is_type = tag == DW_TAG_typedef || tag == DW_TAG_base_type ||
                   tag == DW_TAG_enumeration_type || tag == DW_TAG_structure_type ||
                   tag == DW_TAG_class_type || tag == DW_TAG_union_type;
    if (is_type && is_named(die, match->name))
        offer(match, type_from(*die));
}

struct type scope_type(const struct scope *scope, const char *name)
{
    struct match match = {.name = name};
    Dwarf_Die unit = scope->unit;
    debug_walk(&unit, consider_type, &match);
    return match.type;
}

/* clang may only declare such a class, and then its name is all there is. */
struct type scope_type_argument(const struct scope *scope, struct type generic, const char *prefix)
{
    const char *name = generic.kind == TYPE_CLASS ? dwarf_diename(&generic.die) : NULL;
    if (!name || !starts_with(name, prefix))
        return unknown;
    for_each_child (child, &generic.die)
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return type_from(child);
    name += strlen(prefix);
    if (strchr(name, '<') || !ends_with(name, ">"))
        return unknown;
    name = strchr(name, ':') ? strrchr(name, ':') + 1 : name;
    AUTO_FREE char *argument = xasprintf("%.*s", (int)strlen(name) - 1, name);
    return scope_type(scope, argument);
}
