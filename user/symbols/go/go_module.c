#include "symbols/go/go_module.h"

/* Words of moduledata that no release since 1.16 has moved. */
enum {
    MODULE_HEADER = 0,
    MODULE_TABLES = 1, /* a slice for each go_table_id */
    MODULE_INDEX = 16, /* a slice of the index in GO_FUNCS */
    MODULE_MIN_PC = 20,
    MODULE_MAX_PC,
    MODULE_TEXT,
    MODULE_STABLE_WORDS,
};

#define MODULE_COVERAGE_COUNTERS 32 /* their start and end, from Go 1.20 on */

enum {
    SLICE_DATA,
    SLICE_LENGTH,
    SLICE_CAPACITY,
    SLICE_WORDS,
};

/* Words of pclntab's header. Format 1.16 has no HEADER_TEXT, so its offsets begin there. */
enum {
    HEADER_SIGNATURE,
    HEADER_FUNCTION_COUNT,
    HEADER_FILE_COUNT,
    HEADER_TEXT,
    HEADER_OFFSETS,
};

/* The magic number, two zeros, and then the sizes of the shortest instruction and of a pointer. */
#define SIGNATURE(magic) ((magic) | UINT64_C(1) << 48 | (uint64_t)GO_WORD << 56)

uint64_t go_module_word(const struct go_module *module, size_t index)
{
    return go_memory_word(&module->memory, module->address + index * GO_WORD);
}

void go_module_coverage_counters(const struct go_module *module, uint64_t *start, uint64_t *end)
{
    bool has_field = module->format == GO_FORMAT_20;
    *start = has_field ? go_module_word(module, MODULE_COVERAGE_COUNTERS) : 0;
    *end = has_field ? go_module_word(module, MODULE_COVERAGE_COUNTERS + 1) : 0;
}

static uint64_t header_word(const struct go_module *module, size_t index)
{
    return go_memory_word(&module->memory, go_module_word(module, MODULE_HEADER) + index * GO_WORD);
}

uint64_t go_module_pc(const struct go_module *module, uint64_t offset)
{
    const struct go_table *funcs = &module->tables[GO_FUNCS];
    if (module->format == GO_FORMAT_16)
        return go_memory_word(&module->memory, funcs->address + offset);
    const uint8_t *field = go_table_bytes(funcs, offset, sizeof(uint32_t));
    return field ? module->text + go_load32(field) : 0;
}

uint64_t go_module_function_start(const struct go_module *module, size_t index)
{
    return go_module_pc(module, 2 * index * go_module_field_size(module));
}

uint64_t go_module_function_record(const struct go_module *module, size_t index)
{
    const uint8_t *field =
        module->tables[GO_FUNCS].bytes + (2 * index + 1) * go_module_field_size(module);
    return module->format == GO_FORMAT_16 ? go_load64(field) : go_load32(field);
}

static bool read_format(struct go_module *module)
{
    switch (header_word(module, HEADER_SIGNATURE)) {
    case SIGNATURE(0xfffffffa):
        module->format = GO_FORMAT_16;
        return true;
    case SIGNATURE(0xfffffff0):
        module->format = GO_FORMAT_18;
        return true;
    case SIGNATURE(0xfffffff1):
        module->format = GO_FORMAT_20;
        return true;
    default:
        return false;
    }
}

/* The header and moduledata each say where every table is, and they must agree. */
static bool read_tables(struct go_module *module)
{
    uint64_t header = go_module_word(module, MODULE_HEADER);
    size_t offsets = module->format == GO_FORMAT_16 ? HEADER_TEXT : HEADER_OFFSETS;

    for (size_t id = 0; id < GO_TABLE_COUNT; id++) {
        struct go_table *table = &module->tables[id];
        size_t slice = MODULE_TABLES + id * SLICE_WORDS;
        table->address = go_module_word(module, slice + SLICE_DATA);
        /* Releases differ on whether the length of GO_UNITS counts bytes or entries. */
        table->size = id == GO_UNITS ? go_module_word(module, slice + SLICE_WORDS) - table->address
                                     : go_module_word(module, slice + SLICE_LENGTH);
        table->bytes = go_memory_bytes(&module->memory, table->address, table->size);
        if (!table->bytes || table->address != header + header_word(module, offsets + id))
            return false;
    }
    return true;
}

static bool read_function_count(struct go_module *module)
{
    uint64_t count = header_word(module, HEADER_FUNCTION_COUNT);
    uint64_t room = module->tables[GO_FUNCS].size / (2 * go_module_field_size(module));
    module->function_count = count;
    return count > 0 && count < room &&
           go_module_word(module, MODULE_INDEX + SLICE_LENGTH) == count + 1;
}

/*
 * A wrong start would put a probe inside an instruction, so this makes the checks that the runtime
 * makes as it starts. They also refuse text that was split into sections and then moved apart.
 */
static bool read_text(struct go_module *module)
{
    module->text = go_module_word(module, MODULE_TEXT);
    module->min_pc = go_module_word(module, MODULE_MIN_PC);
    module->max_pc = go_module_word(module, MODULE_MAX_PC);
    if (!go_memory_is_code(&module->memory, module->min_pc, module->max_pc - module->min_pc))
        return false;

    /* From Go 1.26 on, the header leaves it zero. */
    uint64_t stated = module->format == GO_FORMAT_16 ? 0 : header_word(module, HEADER_TEXT);
    if (stated && stated != module->text)
        return false;

    uint64_t previous = go_module_function_start(module, 0);
    if (previous != module->min_pc)
        return false;
    for (size_t i = 1; i <= module->function_count; i++) {
        uint64_t start = go_module_function_start(module, i);
        if (start < previous)
            return false;
        previous = start;
    }
    return previous == module->max_pc;
}

/* A quick test that needs no relocation: the linker's slices are full, and none is empty. */
static bool resembles_moduledata(const uint8_t *bytes)
{
    for (size_t slice = MODULE_TABLES; slice <= MODULE_INDEX; slice += SLICE_WORDS) {
        uint64_t length = go_load64(bytes + (slice + SLICE_LENGTH) * GO_WORD);
        if (!length || length != go_load64(bytes + (slice + SLICE_CAPACITY) * GO_WORD))
            return false;
    }
    return true;
}

static bool find_in(struct go_module *module, const struct segment *segment, uint64_t pclntab)
{
    const size_t size = MODULE_STABLE_WORDS * GO_WORD;
    for (size_t at = go_first_word(segment); at + size <= segment->size; at += GO_WORD) {
        if (!resembles_moduledata(segment->bytes + at))
            continue;
        module->address = segment->address + at;
        if (pclntab && go_module_word(module, MODULE_HEADER) != pclntab)
            continue;
        if (read_format(module) && read_tables(module))
            return true;
    }
    return false;
}

bool go_module_open(struct go_module *module, const struct go_source *source)
{
    *module = (struct go_module){0};
    go_memory_init(&module->memory, source);
    vec_for_each (segment, &module->memory.segments) {
        if (segment->writable && find_in(module, segment, source->pclntab))
            return read_function_count(module) && read_text(module);
    }
    return false;
}

void go_module_close(struct go_module *module)
{
    go_memory_free(&module->memory);
}
