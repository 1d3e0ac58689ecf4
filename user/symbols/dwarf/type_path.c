#include "symbols/dwarf/type_path.h"

#include <ctype.h>
#include <dwarf.h>
#include <inttypes.h>

#include "base/memory.h"
#include "base/util.h"

#define MAX_STEPS 32
#define MAX_CHILDREN 4096

/* Go's own attribute, which holds a reflect.Kind. */
enum {
    GO_AT_KIND = 0x2900,
    GO_KIND_SLICE = 23,
    GO_KIND_STRING = 24,
};

/* Rust's wrappers, whose fields the source does not spell out. */
static const char *const wrappers[] = {
    "UnsafeCell<", "SyncUnsafeCell<", "Cell<", "ManuallyDrop<", "MaybeDangling<",
    "NonNull<",    "Unique<",         "Box<",  "Pin<",          "Arc<",
    "ArcInner<",
};

struct walk {
    Dwarf_Die type; /* without typedefs and qualifiers */
    uint64_t type_size;
    uint64_t offset, size; /* of the range, in `type` */
    struct type_path *path;
    bool is_atomic, is_volatile;
    bool is_cut_short;
};

bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) != NULL;
}

static bool read_number(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), value) == 0;
}

static bool is_written_in(Dwarf_Die *die, int language)
{
    Dwarf_Die unit;
    return dwarf_diecu(die, &unit, NULL, NULL) && dwarf_srclang(&unit) == language;
}

/* Looks through the typedefs and qualifiers that lead to `peeled`. */
static bool has_qualifier(Dwarf_Die type, const Dwarf_Die *peeled, int tag)
{
    for (int i = 0; i < MAX_STEPS && type.addr != peeled->addr; i++) {
        if (dwarf_tag(&type) == tag)
            return true;
        if (!type_of(&type, &type))
            break;
    }
    return false;
}

/* Moves the walk into a part that starts at `start`, if that holds the whole range. */
static bool enter(struct walk *walk, Dwarf_Die type, uint64_t start)
{
    Dwarf_Word size;
    Dwarf_Die peeled;
    if (dwarf_peel_type(&type, &peeled) != 0 || dwarf_aggregate_size(&peeled, &size) != 0 ||
        walk->offset < start || walk->size > size || walk->offset - start > size - walk->size)
        return false;
    walk->is_atomic |= has_qualifier(type, &peeled, DW_TAG_atomic_type);
    walk->is_volatile |= has_qualifier(type, &peeled, DW_TAG_volatile_type);
    walk->type = peeled;
    walk->type_size = size;
    walk->offset -= start;
    return true;
}

static void append(struct walk *walk, const char *step)
{
    char *text = walk->path->text;
    size_t length = strlen(text);
    walk->is_cut_short |= strlen(step) >= TYPE_PATH_MAX - length;
    snprintf(text + length, TYPE_PATH_MAX - length, "%s", step);
    walk->path->excess = walk->offset;
}

/* Go describes its strings, slices and interfaces as structs. */
static bool is_go_builtin(Dwarf_Die *type)
{
    const char *name = dwarf_diename(type);
    Dwarf_Word kind;
    return name && is_written_in(type, DW_LANG_Go) && read_number(type, GO_AT_KIND, &kind) &&
           (kind == GO_KIND_SLICE || kind == GO_KIND_STRING || !strcmp(name, "runtime.iface") ||
            !strcmp(name, "runtime.eface"));
}

static bool is_wrapper(Dwarf_Die *type)
{
    const char *name = dwarf_diename(type);
    for (size_t i = 0; name && i < ARRAY_SIZE(wrappers); i++)
        if (starts_with(name, wrappers[i]))
            return is_written_in(type, DW_LANG_Rust);
    return is_go_builtin(type);
}

/* Bit fields share their bytes, and a virtual base has no fixed place. */
static bool enter_member(struct walk *walk, Dwarf_Die *member)
{
    Dwarf_Die type;
    Dwarf_Word start;
    return !dwarf_hasattr(member, DW_AT_bit_size) && !dwarf_hasattr(member, DW_AT_virtuality) &&
           read_number(member, DW_AT_data_member_location, &start) && type_of(member, &type) &&
           enter(walk, type, start);
}

/* The largest wins, since an empty class takes a byte that it shares with its neighbor. */
static bool enter_child(struct walk *walk, int tag, Dwarf_Die *entered)
{
    struct walk best = {0};
    Dwarf_Die child;
    int end = dwarf_child(&walk->type, &child);
    for (int i = 0; !end && i < MAX_CHILDREN; i++, end = dwarf_siblingof(&child, &child)) {
        struct walk inside = *walk;
        if (dwarf_tag(&child) == tag && enter_member(&inside, &child) &&
            inside.type_size > best.type_size) {
            best = inside;
            *entered = child;
        }
    }
    if (best.type_size)
        *walk = best;
    return best.type_size > 0;
}

static bool step_into_struct(struct walk *walk)
{
    Dwarf_Die outer = walk->type, member;
    /* Members go first: they may lie in the padding at the end of a base class. */
    if (!enter_child(walk, DW_TAG_member, &member))
        return enter_child(walk, DW_TAG_inheritance, &member);

    const char *name = dwarf_diename(&member);
    if (!name || starts_with(name, "_M_") /* libstdc++'s own */ || is_wrapper(&outer))
        return true;
    if (starts_with(name, "__") && isdigit((unsigned char)name[2]))
        name += 2; /* of a Rust tuple */
    if (!walk->path->text[0])
        walk->path->owner = dwarf_diename(&outer);
    append(walk, ".");
    append(walk, name);
    return true;
}

static uint64_t element_count(Dwarf_Die *dimension)
{
    Dwarf_Word number;
    if (read_number(dimension, DW_AT_count, &number))
        return number;
    return read_number(dimension, DW_AT_upper_bound, &number) ? number + 1 : 0;
}

static bool step_into_array(struct walk *walk)
{
    Dwarf_Die element, dimension;
    if (!type_of(&walk->type, &element) || dwarf_child(&walk->type, &dimension) != 0)
        return false;
    do {
        uint64_t count = element_count(&dimension);
        uint64_t stride = count ? walk->type_size / count : 0;
        if (!stride || stride < walk->size || walk->offset % stride > stride - walk->size)
            return false;
        AUTO_FREE char *step = xasprintf("[%" PRIu64 "]", walk->offset / stride);
        walk->offset %= stride;
        walk->type_size = stride;
        append(walk, step);
    } while (!walk->is_cut_short && dwarf_siblingof(&dimension, &dimension) == 0);
    return enter(walk, element, 0);
}

static bool step(struct walk *walk)
{
    switch (dwarf_tag(&walk->type)) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
        return step_into_struct(walk);
    case DW_TAG_array_type:
        return step_into_array(walk);
    default:
        return false;
    }
}

bool type_path_find(Dwarf_Die type, uint64_t offset, uint64_t size, struct type_path *path)
{
    *path = (struct type_path){.excess = offset};
    struct walk walk = {.offset = offset, .size = size, .path = path};
    if (size == 0 || !enter(&walk, type, 0))
        return false;
    for (int steps = 0; step(&walk); steps++)
        if (steps == MAX_STEPS)
            return false;

    int tag = dwarf_tag(&walk.type);
    path->is_atomic = walk.is_atomic;
    path->is_volatile = walk.is_volatile;
    path->is_exact =
        (walk.type_size == size && tag != DW_TAG_union_type) || is_go_builtin(&walk.type);
    path->is_scalar =
        path->is_exact &&
        (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type || tag == DW_TAG_pointer_type);
    path->is_pointer = path->is_exact &&
                       (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
                        tag == DW_TAG_rvalue_reference_type) &&
                       type_of(&walk.type, &path->pointee);
    return !walk.is_cut_short;
}
