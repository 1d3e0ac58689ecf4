#include "report/perf/perf_dwarf.h"

#include <dwarf.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/numbering.h"

#define VERSION 4
#define PLACE_SIZE 1 /* perf asks only about the address itself */

enum abbreviation {
    END_OF_CHILDREN,
    UNIT,
    FUNCTION,
    INLINED
};

// clang-format off
#define NAME_AND_RANGE \
    DW_AT_name, DW_FORM_string, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_udata

static const uint8_t abbreviations[] = {
    UNIT, DW_TAG_compile_unit, DW_CHILDREN_yes, NAME_AND_RANGE,
        DW_AT_language, DW_FORM_data1, DW_AT_stmt_list, DW_FORM_sec_offset, 0, 0,
    FUNCTION, DW_TAG_subprogram, DW_CHILDREN_yes, NAME_AND_RANGE, 0, 0,
    INLINED, DW_TAG_inlined_subroutine, DW_CHILDREN_yes, NAME_AND_RANGE,
        DW_AT_call_file, DW_FORM_udata, DW_AT_call_line, DW_FORM_udata, 0, 0,
    0,
};

static const uint8_t line_parameters[] = {
    1, 1,                               /* the least size of an instruction; operations in one */
    true,                               /* rows are statements */
    0, 1, DW_LNS_set_isa + 1,           /* special opcodes, of which none is used */
    0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, /* the operands of each standard opcode */
    0,                                  /* no folders */
};
// clang-format on

struct unit {
    byte_vec entries, files, rows;
    struct numbering file_numbers;
};

static void put_name(byte_vec *bytes, const char *name)
{
    AUTO_FREE char *escaped = escape_text(name);
    bytes_put_string(bytes, escaped);
}

static size_t file_number(struct unit *unit, const char *file)
{
    size_t number;
    if (numbering_add(&unit->file_numbers, KEY((uintptr_t)file), &number)) {
        put_name(&unit->files, file);
        bytes_put(&unit->files, (uint8_t[3]){0}, 3); /* folder, time and size */
    }
    return number + 1;
}

static void open_entry(byte_vec *entries, enum abbreviation kind, const char *name, uint64_t start,
                       uint64_t size)
{
    bytes_put_varint(entries, kind);
    put_name(entries, name);
    bytes_put_as(entries, uint64_t, start);
    bytes_put_varint(entries, size);
}

static void put_functions(struct unit *unit, const struct place *place)
{
    for (size_t i = place->depth; i-- > 0;) {
        const struct frame *frame = &place->frames[i];
        bool is_inlined = i + 1 < place->depth;
        open_entry(&unit->entries, is_inlined ? INLINED : FUNCTION, profile_frame_name(frame),
                   place->address, PLACE_SIZE);
        if (is_inlined) {
            bytes_put_varint(&unit->entries, file_number(unit, frame[1].file));
            bytes_put_varint(&unit->entries, frame[1].line);
        }
    }
    for (size_t i = 0; i < place->depth; i++)
        vec_push(&unit->entries, END_OF_CHILDREN);
}

static void put_extended_opcode(byte_vec *rows, uint8_t opcode, const void *operand, size_t size)
{
    vec_push(rows, 0);
    bytes_put_varint(rows, 1 + size);
    vec_push(rows, opcode);
    bytes_put(rows, operand, size);
}

/* SLEB128, in which the last byte's top bit of seven is the sign. */
static void put_positive(byte_vec *bytes, uint64_t value)
{
    for (; value >= 0x40; value >>= 7)
        vec_push(bytes, (value & 0x7f) | 0x80);
    vec_push(bytes, value);
}

/* Each place is a sequence of its own, which begins at line 1. */
static void put_row(struct unit *unit, const struct place *place)
{
    byte_vec *rows = &unit->rows;
    put_extended_opcode(rows, DW_LNE_set_address, &place->address, sizeof(place->address));
    vec_push(rows, DW_LNS_set_file);
    bytes_put_varint(rows, file_number(unit, place->frames[0].file));
    vec_push(rows, DW_LNS_advance_line);
    put_positive(rows, place->frames[0].line - 1);
    vec_push(rows, DW_LNS_copy);
    vec_push(rows, DW_LNS_advance_pc);
    bytes_put_varint(rows, PLACE_SIZE);
    put_extended_opcode(rows, DW_LNE_end_sequence, NULL, 0);
}

static bool has_lines(const struct place *place)
{
    for (size_t i = 0; i < place->depth; i++)
        if (!place->frames[i].file || !*place->frames[i].file || !place->frames[i].line)
            return false;
    return true;
}

static byte_vec with_length(const byte_vec *body)
{
    byte_vec whole = {0};
    bytes_put_as(&whole, uint32_t, body->count);
    bytes_put(&whole, body->items, body->count);
    return whole;
}

static byte_vec info_section(const struct unit *unit, const struct binary *binary)
{
    AUTO_BYTES byte_vec body = {0};
    bytes_put_as(&body, uint16_t, VERSION);
    bytes_put_as(&body, uint32_t, 0); /* where its abbreviations are */
    vec_push(&body, sizeof(uint64_t));
    open_entry(&body, UNIT, binary->path, binary->start, binary->end - binary->start);
    vec_push(&body, DW_LANG_C);       /* or addr2line would look for mangled names elsewhere */
    bytes_put_as(&body, uint32_t, 0); /* where its lines are */
    bytes_put(&body, unit->entries.items, unit->entries.count);
    vec_push(&body, END_OF_CHILDREN);
    return with_length(&body);
}

static byte_vec line_section(const struct unit *unit)
{
    AUTO_BYTES byte_vec body = {0};
    bytes_put_as(&body, uint16_t, VERSION);
    bytes_put_as(&body, uint32_t, sizeof(line_parameters) + unit->files.count + 1);
    bytes_put(&body, line_parameters, sizeof(line_parameters));
    bytes_put(&body, unit->files.items, unit->files.count);
    vec_push(&body, 0);
    bytes_put(&body, unit->rows.items, unit->rows.count);
    return with_length(&body);
}

struct perf_dwarf perf_dwarf_of(const struct profile *profile, const struct binary *binary)
{
    struct unit unit = {0};
    vec_for_each (number, &binary->places) {
        const struct place *place = &profile->places.items[*number];
        if (has_lines(place)) {
            put_functions(&unit, place);
            put_row(&unit, place);
        }
    }
    struct perf_dwarf dwarf = {.info = info_section(&unit, binary), .lines = line_section(&unit)};
    bytes_put(&dwarf.abbreviations, abbreviations, sizeof(abbreviations));

    vec_free(&unit.entries);
    vec_free(&unit.files);
    vec_free(&unit.rows);
    numbering_free(&unit.file_numbers);
    return dwarf;
}
