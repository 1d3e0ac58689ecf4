#include "symbols/go/go_reflect.h"

/* Byte offsets in a type descriptor, and in the descriptor of a struct's field. */
enum {
    TYPE_SIZE = 0,
    TYPE_KIND = 23,
    POINTER_ELEMENT = 48,
    STRUCT_PACKAGE = 48,
    STRUCT_FIELDS = 56,
    STRUCT_FIELD_COUNT = 64,
    STRUCT_FIELD_CAPACITY = 72,
    STRUCT_BYTES = 80,

    FIELD_NAME = 0,
    FIELD_TYPE = 8,
    FIELD_OFFSET = 16,
    FIELD_BYTES = 24,
};

enum {
    KIND_MASK = 0x1f,
    KIND_STRUCT = 25,
    MAX_FIELDS = 256,
    /* Every function's prologue reads g.stackguard0 here, so it cannot move. */
    STACK_GUARD_OFFSET = 16,
};

struct struct_type {
    const struct go_memory *memory;
    uint64_t address, size;
    uint64_t fields, field_count;
    unsigned offset_shift; /* before Go 1.19, the lowest bit of an offset is a flag */
};

/* A name is a byte of flags, a length, and text. Go 1.16 gives the length a zero high byte. */
static bool name_is(const struct go_memory *memory, uint64_t address, const char *text)
{
    size_t length = strlen(text);
    const uint8_t *head = go_memory_bytes(memory, address, 2);
    if (!head)
        return false;
    const uint8_t *name = go_memory_bytes(memory, address + (head[1] ? 1 : 2), 1 + length);
    return name && name[0] == length && memcmp(name + 1, text, length) == 0;
}

/* A quick test that needs no relocation. */
static bool resembles_struct(const uint8_t *bytes)
{
    uint64_t count = go_load64(bytes + STRUCT_FIELD_COUNT);
    return (bytes[TYPE_KIND] & KIND_MASK) == KIND_STRUCT && count > 0 && count <= MAX_FIELDS &&
           count == go_load64(bytes + STRUCT_FIELD_CAPACITY);
}

/* Libraries that peek at goroutines have copies of `g`, perhaps of another release. */
static bool read_runtime_struct(const struct go_memory *memory, uint64_t address,
                                struct struct_type *type)
{
    const uint8_t *bytes = go_memory_bytes(memory, address, STRUCT_BYTES);
    if (!bytes || !resembles_struct(bytes) ||
        !name_is(memory, go_memory_word(memory, address + STRUCT_PACKAGE), "runtime"))
        return false;
    *type = (struct struct_type){
        .memory = memory,
        .address = address,
        .size = go_load64(bytes + TYPE_SIZE),
        .fields = go_memory_word(memory, address + STRUCT_FIELDS),
        .field_count = go_load64(bytes + STRUCT_FIELD_COUNT),
    };
    return type->size <= UINT32_MAX;
}

/* One word of the named field's descriptor; 0 if there is no such field. */
static uint64_t field_word(const struct struct_type *type, const char *name, size_t word)
{
    for (uint64_t i = 0; i < type->field_count; i++) {
        uint64_t field = type->fields + i * FIELD_BYTES;
        if (name_is(type->memory, go_memory_word(type->memory, field + FIELD_NAME), name))
            return go_memory_word(type->memory, field + word);
    }
    return 0;
}

/* The type that a field points to. */
static uint64_t field_target(const struct struct_type *type, const char *name)
{
    uint64_t pointer = field_word(type, name, FIELD_TYPE);
    return pointer ? go_memory_word(type->memory, pointer + POINTER_ELEMENT) : 0;
}

static bool field_offset(const struct struct_type *type, const char *name, uint64_t size,
                         uint32_t *offset)
{
    uint64_t field_type = field_word(type, name, FIELD_TYPE);
    uint64_t found = field_word(type, name, FIELD_OFFSET) >> type->offset_shift;
    *offset = found;
    return field_type && go_memory_word(type->memory, field_type + TYPE_SIZE) == size &&
           found < type->size && size <= type->size - found && found % size == 0;
}

/* `g` is the runtime's struct that has a stack guard, and an `m` whose `curg` leads back to it. */
static bool read_layout(const struct go_memory *memory, uint64_t address, struct go_layout *layout)
{
    struct struct_type g, m;
    if (!read_runtime_struct(memory, address, &g))
        return false;
    uint64_t guard = field_word(&g, "stackguard0", FIELD_OFFSET);
    if (guard != STACK_GUARD_OFFSET && guard != STACK_GUARD_OFFSET << 1)
        return false;
    if (!read_runtime_struct(memory, field_target(&g, "m"), &m) ||
        field_target(&m, "curg") != g.address)
        return false;
    g.offset_shift = m.offset_shift = guard != STACK_GUARD_OFFSET;

    struct go_layout found;
    if (!field_offset(&g, "m", GO_WORD, &found.g_m) ||
        !field_offset(&g, "atomicstatus", 4, &found.g_status) ||
        !field_offset(&g, "goid", GO_WORD, &found.g_goid) ||
        !field_offset(&g, "gopc", GO_WORD, &found.g_gopc) ||
        !field_offset(&g, "preemptStop", 1, &found.g_preempt_stop) ||
        !field_offset(&m, "curg", GO_WORD, &found.m_curg))
        return false;
    *layout = found;
    return true;
}

bool go_reflect_layout(const struct go_module *module, struct go_layout *layout)
{
    vec_for_each (segment, &module->memory.segments) {
        for (size_t at = go_first_word(segment); at + STRUCT_BYTES <= segment->size;
             at += GO_WORD) {
            /* Some linkers put types in the text's segment, but the text need not be paged in. */
            uint64_t address = segment->address + at;
            if (address >= module->min_pc && address < module->max_pc)
                continue;
            if (resembles_struct(segment->bytes + at) &&
                read_layout(&module->memory, address, layout))
                return true;
        }
    }
    return false;
}
