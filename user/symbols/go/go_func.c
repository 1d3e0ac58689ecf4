#include "symbols/go/go_func.h"

#include <limits.h>

#include "base/util.h"

/* Instances of generic functions spell out their types, so names can be long. */
#define NAME_MAX_BYTES 65536

/* A record is the function's start, this, a line number from format 1.20 on, and then a tail. */
struct record_head {
    uint32_t name, argument_size, defer_return;
    uint32_t sp_table, file_table, line_table;
    uint32_t table_count, unit;
};

/* Followed by `table_count` offsets of further tables, and `data_count` references to data. */
struct record_tail {
    uint8_t id, flags, padding, data_count;
};

struct record {
    uint64_t offset, end; /* in GO_FUNCS */
    struct record_head head;
    struct record_tail tail;
};

/* Positions among those further tables and data. */
enum {
    TABLE_INLINE_INDEX = 2,
    DATA_INLINE_TREE = 3,
};

/* Walks a table in GO_PC_VALUES: runs of code, each with a change of value and a length. */
struct cursor {
    const uint8_t *next, *limit;
    uint64_t runs, max_runs;
    uint64_t end;   /* of the current run, as an offset in the function */
    uint32_t value; /* unsigned, so that it may wrap */
    bool complete;  /* the table's end was reached, as opposed to damage */
};

static struct cursor cursor_open(const struct go_module *module, uint32_t table, uint64_t code_size)
{
    const struct go_table *values = &module->tables[GO_PC_VALUES];
    return (struct cursor){
        .next = values->bytes + (table ? MIN(table, values->size) : values->size),
        .limit = values->bytes + values->size,
        .max_runs = code_size + 1, /* only the last run may be empty */
        .value = UINT32_MAX,
    };
}

static bool read_varint(struct cursor *cursor, uint32_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 32 && cursor->next < cursor->limit; shift += 7) {
        uint8_t byte = *cursor->next++;
        *value |= (uint32_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return true;
    }
    return false;
}

static bool cursor_step(struct cursor *cursor)
{
    uint32_t zigzag, length;
    if (!read_varint(cursor, &zigzag))
        return false;
    cursor->complete = zigzag == 0 && cursor->runs > 0;
    if (cursor->complete || cursor->runs++ == cursor->max_runs || !read_varint(cursor, &length))
        return false;
    cursor->value += (zigzag >> 1) ^ -(zigzag & 1);
    cursor->end += length;
    return true;
}

int32_t go_func_value(const struct go_func *func, uint32_t table, uint32_t offset)
{
    struct cursor cursor = cursor_open(func->module, table, func->size);
    while (cursor_step(&cursor)) {
        if (offset < cursor.end)
            return (int32_t)cursor.value;
    }
    return -1;
}

/* How much code a table covers; 0 if it is missing, damaged, or covers more than `room`. */
static uint32_t covered_size(const struct go_module *module, uint32_t table, uint32_t room)
{
    struct cursor cursor = cursor_open(module, table, room);
    while (cursor_step(&cursor)) {
        if (cursor.end > room)
            return 0;
    }
    return cursor.complete ? cursor.end : 0;
}

static const char *string_at(const struct go_table *table, uint32_t offset, size_t max_size)
{
    if (offset >= table->size || (offset > 0 && table->bytes[offset - 1] != '\0'))
        return NULL;
    const char *text = (const char *)table->bytes + offset;
    return memchr(text, '\0', MIN(table->size - offset, max_size)) ? text : NULL;
}

const char *go_func_name(const struct go_module *module, uint32_t offset)
{
    return string_at(&module->tables[GO_NAMES], offset, NAME_MAX_BYTES);
}

const char *go_func_file(const struct go_func *func, uint32_t offset)
{
    const struct go_table *tables = func->module->tables;
    int32_t index = go_func_value(func, func->file_table, offset);
    if (index < 0)
        return NULL;
    uint64_t slot = ((uint64_t)func->unit + index) * sizeof(uint32_t);
    const uint8_t *entry = go_table_bytes(&tables[GO_UNITS], slot, sizeof(uint32_t));
    return entry ? string_at(&tables[GO_FILES], go_load32(entry), PATH_MAX) : NULL;
}

static bool read_record(const struct go_module *module, size_t index, struct record *record)
{
    size_t head = go_module_field_size(module);
    size_t line_size = module->format >= GO_FORMAT_20 ? sizeof(uint32_t) : 0;
    size_t tail = head + sizeof(record->head) + line_size;
    size_t size = tail + sizeof(record->tail);

    record->offset = go_module_function_record(module, index);
    record->end = record->offset + size;
    const uint8_t *bytes = go_table_bytes(&module->tables[GO_FUNCS], record->offset, size);
    if (!bytes)
        return false;
    memcpy(&record->head, bytes + head, sizeof(record->head));
    memcpy(&record->tail, bytes + tail, sizeof(record->tail));
    return true;
}

static void read_inlining(const struct record *record, struct go_func *func)
{
    if (record->head.table_count <= TABLE_INLINE_INDEX ||
        record->tail.data_count <= DATA_INLINE_TREE)
        return;

    const struct go_module *module = func->module;
    const struct go_table *funcs = &module->tables[GO_FUNCS];
    size_t field_size = go_module_field_size(module);
    uint64_t data = roundup(record->end + record->head.table_count * sizeof(uint32_t), field_size);
    uint64_t slot = data + DATA_INLINE_TREE * field_size;
    if (!go_table_bytes(funcs, slot, field_size))
        return;

    func->inline_table =
        go_load32(funcs->bytes + record->end + TABLE_INLINE_INDEX * sizeof(uint32_t));
    func->inline_tree = module->format == GO_FORMAT_16
                            ? go_memory_word(&module->memory, funcs->address + slot)
                            : go_load32(funcs->bytes + slot);
}

bool go_func_read(const struct go_module *module, size_t index, struct go_func *func)
{
    struct record record;
    if (index >= module->function_count || !read_record(module, index, &record))
        return false;

    /* The index and the record each hold the start, and two tables each give the size. */
    uint64_t start = go_module_function_start(module, index);
    uint32_t room = MIN(go_module_function_start(module, index + 1) - start, UINT32_MAX);
    uint32_t size = covered_size(module, record.head.sp_table, room);
    if (!size || size != covered_size(module, record.head.file_table, room) ||
        start != go_module_pc(module, record.offset))
        return false;

    *func = (struct go_func){
        .module = module,
        .start = start,
        .size = size,
        .name = go_func_name(module, record.head.name),
        .id = record.tail.id,
        .flags = record.tail.flags,
        .unit = record.head.unit,
        .sp_table = record.head.sp_table,
        .file_table = record.head.file_table,
        .line_table = record.head.line_table,
    };
    read_inlining(&record, func);
    return func->name != NULL;
}

bool go_func_at(const struct go_module *module, uint64_t address, struct go_func *func)
{
    /* Finds the last function that starts at or before the address. */
    size_t low = 0, high = module->function_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (go_module_function_start(module, middle) <= address)
            low = middle;
        else
            high = middle;
    }
    return go_func_read(module, low, func) && address - func->start < func->size;
}

uint8_t go_func_id(const struct go_module *module, size_t index)
{
    struct record record;
    return read_record(module, index, &record) ? record.tail.id : 0;
}
