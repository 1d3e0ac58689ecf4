#include "symbols/location.h"

#include <dwarf.h>

#include "symbols/dwarf/debug_info.h"
#include "symbols/dwarf/type_path.h"
#include "symbols/go/go_image.h"
#include "symbols/image_parts.h"
#include "symbols/unwind.h"

#define MAX_OCCUPANTS 64
#define MAX_SCOPE_DEPTH 128
#define MAX_SCOPE_ENTRIES 100000
#define MAX_SEARCHED_BYTES (32 << 20) /* of .debug_info, for one static variable */

struct place {
    enum {
        NOWHERE,
        IN_REGISTER, /* the value is the register plus `offset` */
        IN_SLOT,     /* the address is */
        AT_ADDRESS,  /* the address is `offset` */
    } kind;
    unsigned base;
    uint64_t offset;
};

struct search {
    struct place wanted;
    uint64_t address;
    struct place cfa, frame_base; /* slots, or nowhere */
    size_t entries;
    occupant_vec found;
};

static struct place indexed_address(Dwarf_Attribute *location, const Dwarf_Op *op)
{
    Dwarf_Attribute entry;
    Dwarf_Addr address;
    if (dwarf_getlocation_attr(location, op, &entry) != 0 || dwarf_formaddr(&entry, &address) != 0)
        return (struct place){NOWHERE};
    return (struct place){AT_ADDRESS, 0, address};
}

static struct place place_of_op(const struct search *search, Dwarf_Attribute *location,
                                const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
        return (struct place){IN_REGISTER, op->atom - DW_OP_reg0, 0};
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return (struct place){IN_SLOT, op->atom - DW_OP_breg0, op->number};
    const struct place *frame = &search->frame_base;
    switch (op->atom) {
    case DW_OP_fbreg:
        return (struct place){frame->kind, frame->base, frame->offset + op->number};
    case DW_OP_call_frame_cfa:
        return search->cfa;
    case DW_OP_addr:
        return (struct place){AT_ADDRESS, 0, op->number};
    case DW_OP_addrx:
        return indexed_address(location, op);
    default:
        return (struct place){NOWHERE};
    }
}

/* Only the plain forms are understood: anything computed is nowhere. */
static struct place place_of(const struct search *search, Dwarf_Attribute *location,
                             const Dwarf_Op *ops, size_t count)
{
    struct place place = count ? place_of_op(search, location, ops) : (struct place){NOWHERE};
    if (count == 2 && place.kind == IN_SLOT && ops[1].atom == DW_OP_stack_value)
        place.kind = IN_REGISTER;
    else if (count != 1)
        place.kind = NOWHERE;
    return place;
}

static void consider_piece(struct search *search, Dwarf_Die *variable, struct place place,
                           uint64_t start, uint64_t size)
{
    const struct place *wanted = &search->wanted;
    if (place.kind != wanted->kind || place.base != wanted->base)
        return;
    uint64_t inside = place.kind == IN_REGISTER ? 0 : wanted->offset - place.offset;
    if (inside >= size || (place.kind == AT_ADDRESS && inside > 0))
        return;
    struct occupant occupant = {
        .name = dwarf_diename(variable),
        .die = dwarf_dieoffset(variable),
        .offset = start + inside,
        .addend = place.kind == IN_REGISTER ? place.offset : 0,
    };
    if (search->found.count < MAX_OCCUPANTS && type_of(variable, &occupant.type))
        vec_push(&search->found, occupant);
}

static bool read_location(Dwarf_Die *die, unsigned name, uint64_t address,
                          Dwarf_Attribute *location, Dwarf_Op **ops, size_t *count)
{
    if (!dwarf_attr(die, name, location))
        return false;
    /* Go uses a form that libdw refuses after DWARF 3. If it is short, the bytes are the same. */
    Dwarf_Block block;
    if (location->form == DW_FORM_block1 && dwarf_formblock(location, &block) == 0 &&
        block.length <= INT8_MAX)
        location->form = DW_FORM_exprloc;
    return dwarf_getlocation_addr(location, address, ops, count, 1) == 1;
}

static void consider(struct search *search, Dwarf_Die *variable)
{
    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t count, first = 0;
    if (!read_location(variable, DW_AT_location, search->address, &location, &ops, &count))
        return;
    uint64_t start = 0;
    for (size_t i = 0; i < count; i++) {
        if (ops[i].atom == DW_OP_bit_piece)
            return;
        if (ops[i].atom != DW_OP_piece)
            continue;
        struct place place = place_of(search, &location, ops + first, i - first);
        consider_piece(search, variable, place, start, ops[i].number);
        start += ops[i].number;
        first = i + 1;
    }
    if (first == 0)
        consider_piece(search, variable, place_of(search, &location, ops, count), 0, INT32_MAX);
}

static void search_scope(struct search *search, Dwarf_Die scope)
{
    for (int depth = 0; depth < MAX_SCOPE_DEPTH; depth++) {
        Dwarf_Die child;
        bool has_inner = false;
        for (int end = dwarf_child(&scope, &child); !end && search->entries++ < MAX_SCOPE_ENTRIES;
             end = dwarf_siblingof(&child, &child)) {
            int tag = dwarf_tag(&child);
            if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
                consider(search, &child);
            } else if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
                       dwarf_haspc(&child, search->address) > 0) {
                scope = child;
                has_inner = true;
            }
        }
        if (!has_inner)
            return;
    }
}

static struct place native_cfa(struct image *image, uint64_t address)
{
    struct place cfa = {NOWHERE};
    Dwarf_CFI *cfi = dwarf_getcfi_elf(image_headers(image)->elf);
    Dwarf_Frame *frame = NULL;
    Dwarf_Op *ops;
    size_t count;
    if (cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0 &&
        dwarf_frame_cfa(frame, &ops, &count) == 0 && count == 1 && ops->atom == DW_OP_bregx)
        cfa = (struct place){IN_SLOT, ops->number, ops->number2};
    free(frame);
    dwarf_cfi_end(cfi);
    return cfa;
}

static void find_frame(struct search *search, struct image *image, Dwarf_Die *function)
{
    uint32_t frame_size;
    if (image->go && go_image_frame_size(image->go, search->address, &frame_size))
        search->cfa = (struct place){IN_SLOT, UNWIND_SP, frame_size + sizeof(uint64_t)};
    else
        search->cfa = native_cfa(image, search->address);

    Dwarf_Attribute location;
    Dwarf_Op *ops;
    size_t count;
    if (!read_location(function, DW_AT_frame_base, search->address, &location, &ops, &count))
        return;
    /* A frame base "in" a register is the address that the register holds. */
    struct place base = place_of(search, &location, ops, count);
    if (base.kind == IN_REGISTER || base.kind == IN_SLOT)
        search->frame_base = (struct place){IN_SLOT, base.base, base.offset};
}

static occupant_vec search_function(struct image *image, uint64_t address, struct place wanted)
{
    struct search search = {.wanted = wanted, .address = address};
    struct debug_place place;
    if (debug_info_place(image_debug_info(image), address, &place) && place.scope_count > 0) {
        if (wanted.kind == IN_SLOT)
            find_frame(&search, image, &place.scopes[0]);
        search_scope(&search, place.scopes[0]);
    }
    return search.found;
}

occupant_vec location_of_register(struct image *image, uint64_t address, unsigned number)
{
    return search_function(image, address, (struct place){IN_REGISTER, number, 0});
}

occupant_vec location_of_slot(struct image *image, uint64_t address, unsigned base,
                              int64_t displacement)
{
    return search_function(image, address, (struct place){IN_SLOT, base, displacement});
}

/* The unit of the code at `code`, or else any. */
static bool find_unit(struct image *image, uint64_t code, Dwarf_Die *unit)
{
    struct debug_info *debug = image_debug_info(image);
    struct debug_place place;
    bool found = debug_info_place(debug, code, &place);
    for (size_t i = 0; debug && !found && i < image->functions.count; i++)
        found = debug_info_place(debug, image->functions.items[i].start, &place);
    if (found)
        *unit = place.unit;
    return found;
}

/* libdw keeps each expression that it parses, so those of local variables are left unread. */
static void consider_static(Dwarf_Die *die, void *search)
{
    Dwarf_Attribute location;
    Dwarf_Block block;
    if (dwarf_tag(die) == DW_TAG_variable &&
        dwarf_formblock(dwarf_attr(die, DW_AT_location, &location), &block) == 0 &&
        block.length > 0 &&
        (block.data[0] == DW_OP_addr || block.data[0] == DW_OP_addrx ||
         block.data[0] == DW_OP_piece))
        consider(search, die);
}

static Dwarf_Die search_units(struct image *image, uint64_t data, uint64_t code)
{
    struct search search = {.wanted = {AT_ADDRESS, 0, data}};
    Dwarf_Die unit, variable = {0};
    if (!find_unit(image, code, &unit))
        return variable;
    debug_walk(&unit, consider_static, &search);

    Dwarf *dwarf = dwarf_cu_getdwarf(unit.cu);
    size_t header_size;
    for (Dwarf_Off at = 0, next;
         !search.found.count &&
         dwarf_nextcu(dwarf, at, &next, &header_size, NULL, NULL, NULL) == 0 && next > at &&
         next <= MAX_SEARCHED_BYTES;
         at = next)
        if (dwarf_offdie(dwarf, at + header_size, &unit))
            debug_walk(&unit, consider_static, &search);

    if (search.found.count && !dwarf_offdie(dwarf, search.found.items->die, &variable))
        variable.addr = NULL;
    vec_free(&search.found);
    return variable;
}

bool location_find_static(struct image *image, uint64_t data, uint64_t code, Dwarf_Die *variable)
{
    vec_for_each (entry, &image->static_entries) {
        if (entry->address == data) {
            *variable = entry->die;
            return variable->addr != NULL;
        }
    }
    *variable = search_units(image, data, code);
    vec_push(&image->static_entries, (struct static_entry){data, *variable});
    return variable->addr != NULL;
}

bool location_of_static(struct image *image, uint64_t data, uint64_t code,
                        struct occupant *occupant)
{
    struct search search = {.wanted = {AT_ADDRESS, 0, data}};
    Dwarf_Die variable;
    if (location_find_static(image, data, code, &variable))
        consider(&search, &variable);
    bool found = search.found.count > 0;
    if (found)
        *occupant = search.found.items[0];
    vec_free(&search.found);
    return found;
}
