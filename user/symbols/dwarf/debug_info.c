/*
 * libdw's own look-ups need .debug_aranges, which clang leaves out, and miss the functions inside
 * namespaces and local classes. So units are indexed here at first use, and each unit's functions
 * when an address first falls into it.
 */
#include "symbols/dwarf/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <endian.h>

#include "base/intern.h"
#include "base/util.h"

#define MAX_DEPTH 128
#define MAX_UNITS 250000
#define MAX_IMPORTS 20000
#define MAX_COPIES 64      /* of one function, since each has its whole unit indexed */
#define MAX_RANGES 8000000 /* in all, since any number of entries can share one long list */
#define MAX_INFLATED_BYTES (UINT64_C(1) << 30)

struct span {
    uint64_t start, end;
    size_t owner; /* its index in the list of units or of functions */
};

typedef VEC(struct span) span_vec;

struct unit {
    Dwarf_Die die;
    bool is_indexed;
    span_vec function_spans;
};

struct debug_info {
    const struct elf_file *file;
    Dwarf *dwarf, *supplement;
    size_t ranges_read;
    VEC(struct unit) units;
    VEC(Dwarf_Die) functions;
    span_vec unit_spans;
};

struct walk {
    debug_visitor *visit;
    void *context;
    bool follows_imports, skips_functions;
    VEC(const void *) imported;
};

/* dwz moves the declarations that units share into partial units, which they then import. */
static bool is_new_import(struct walk *walk, Dwarf_Die *die, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    if (!walk->follows_imports || dwarf_tag(die) != DW_TAG_imported_unit ||
        walk->imported.count == MAX_IMPORTS ||
        !dwarf_formref_die(dwarf_attr(die, DW_AT_import, &attribute), unit))
        return false;
    vec_for_each (known, &walk->imported)
        if (*known == unit->addr)
            return false;
    vec_push(&walk->imported, unit->addr);
    return true;
}

static void walk_below(struct walk *walk, Dwarf_Die *parent, int depth)
{
    Dwarf_Die die, unit;
    if (depth == MAX_DEPTH || dwarf_child(parent, &die) != 0)
        return;
    do {
        walk->visit(&die, walk->context);
        if (!walk->skips_functions || dwarf_tag(&die) != DW_TAG_subprogram)
            walk_below(walk, is_new_import(walk, &die, &unit) ? &unit : &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

void debug_walk(Dwarf_Die *root, debug_visitor *visit, void *context)
{
    struct walk walk = {.visit = visit, .context = context, .follows_imports = true};
    walk_below(&walk, root, 0);
    vec_free(&walk.imported);
}

void debug_walk_outside_functions(Dwarf_Die *root, debug_visitor *visit, void *context)
{
    struct walk walk = {visit, context, .follows_imports = true, .skips_functions = true};
    walk_below(&walk, root, 0);
    vec_free(&walk.imported);
}

static int compare_spans(const void *a, const void *b)
{
    return COMPARE(((const struct span *)a)->start, ((const struct span *)b)->start);
}

static int locate_in_span(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct span *span = item;
    return address < span->start ? -1 : address >= span->end;
}

static const struct span *find_span(const span_vec *spans, uint64_t address)
{
    if (spans->count == 0)
        return NULL;
    return bsearch(&address, spans->items, spans->count, sizeof(struct span), locate_in_span);
}

/* Returns whether `die` has any code. What the linker discarded is left at address 0. */
static bool add_spans(struct debug_info *debug, Dwarf_Die *die, size_t owner, span_vec *spans)
{
    size_t before = spans->count;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0;
         debug->ranges_read < MAX_RANGES && (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;
         debug->ranges_read++)
        if (start > 0 && start < end && elf_file_is_code(debug->file, start, end - start))
            vec_push(spans, (struct span){start, end, owner});
    return spans->count > before;
}

static void index_units(struct debug_info *debug)
{
    Dwarf_Die die;
    uint8_t type;
    size_t count = 0;
    /* Asking for the sub-DIE would make libdw open the .dwo file that the unit names. */
    for (Dwarf_CU *unit = NULL;
         count++ < MAX_UNITS &&
         dwarf_get_units(debug->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0;)
        if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
            add_spans(debug, &die, debug->units.count, &debug->unit_spans))
            vec_push(&debug->units, (struct unit){.die = die});
    vec_sort(&debug->unit_spans, compare_spans);
}

static uint64_t inflated_size(const struct section *section)
{
    GElf_Chdr header;
    if (section->header.sh_flags & SHF_COMPRESSED)
        return gelf_getchdr(section->handle, &header) ? header.ch_size : 0;

    uint64_t size = 0; /* GNU's older format: "ZLIB", then the size */
    if (starts_with(section->name, ".zdebug") && section->header.sh_size >= 4 + sizeof(size))
        memcpy(&size, section->bytes + 4, sizeof(size));
    return be64toh(size);
}

static bool is_safe_to_open(const struct elf_file *file)
{
    uint64_t room = MAX_INFLATED_BYTES;
    vec_for_each (section, &file->sections) {
        uint64_t size = inflated_size(section);
        if (size > room)
            return false;
        room -= size;
    }
    return file->sections.count > 0;
}

/* libdw may hand out a table's last string even if nothing ends it. */
static bool are_strings_ended(const struct elf_file *file)
{
    vec_for_each (section, &file->sections) {
        if (!strstr(section->name, "debug_") ||
            (!ends_with(section->name, "_str") && !ends_with(section->name, "_str.dwo")))
            continue;
        const Elf_Data *data = elf_getdata(section->handle, NULL); /* inflated by now */
        if (data && data->d_buf && data->d_size > 0 &&
            ((const char *)data->d_buf)[data->d_size - 1] != '\0')
            return false;
    }
    return true;
}

/*
 * libdw would look for a missing supplement by itself: with our rights, and outside any container.
 * So DWARF that names one is opened only with it.
 */
static Dwarf *open_dwarf(const struct elf_file *file, Dwarf *supplement)
{
    Dwarf *dwarf = is_safe_to_open(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    const char *name;
    const void *id;
    if (!dwarf || !are_strings_ended(file) ||
        (!supplement && dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id) != 0)) {
        dwarf_end(dwarf);
        return NULL;
    }
    if (supplement)
        dwarf_setalt(dwarf, supplement);
    return dwarf;
}

const char *debug_split_producer(const struct elf_file *file, uint64_t id)
{
    Dwarf *dwarf = open_dwarf(file, NULL);
    Dwarf_CU *unit = NULL;
    const char *producer = NULL;
    for (size_t count = 0; dwarf && !producer && count < MAX_UNITS &&
                           dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL) == 0;
         count++) {
        Dwarf_Die die;
        Dwarf_Attribute attribute;
        uint64_t own_id;
        if (dwarf_cu_info(unit, NULL, NULL, &die, NULL, &own_id, NULL, NULL) == 0 && own_id == id)
            producer = intern(dwarf_formstring(dwarf_attr(&die, DW_AT_producer, &attribute)));
    }
    dwarf_end(dwarf);
    return producer;
}

struct debug_info *debug_info_open(const struct elf_file *file, const struct elf_file *supplement)
{
    struct debug_info *debug = xcalloc(1, sizeof(*debug));
    debug->file = file;
    debug->supplement = supplement ? open_dwarf(supplement, NULL) : NULL;
    debug->dwarf = open_dwarf(file, debug->supplement);
    if (!debug->dwarf) {
        debug_info_close(debug);
        return NULL;
    }
    index_units(debug);
    return debug;
}

void debug_info_close(struct debug_info *debug)
{
    if (!debug)
        return;
    vec_for_each (unit, &debug->units)
        vec_free(&unit->function_spans);
    vec_free(&debug->units);
    vec_free(&debug->functions);
    vec_free(&debug->unit_spans);
    dwarf_end(debug->dwarf);
    dwarf_end(debug->supplement);
    free(debug);
}

struct indexing {
    struct debug_info *debug;
    span_vec *spans;
};

static void index_function(Dwarf_Die *die, void *context)
{
    struct indexing *indexing = context;
    struct debug_info *debug = indexing->debug;
    if (dwarf_tag(die) == DW_TAG_subprogram &&
        add_spans(debug, die, debug->functions.count, indexing->spans))
        vec_push(&debug->functions, *die);
}

static const span_vec *function_spans(struct debug_info *debug, struct unit *unit)
{
    if (!unit->is_indexed) {
        struct indexing indexing = {debug, &unit->function_spans};
        walk_below(&(struct walk){.visit = index_function, .context = &indexing}, &unit->die, 0);
        vec_sort(&unit->function_spans, compare_spans);
        unit->is_indexed = true;
    }
    return &unit->function_spans;
}

/* Each unit that uses an inline function or a template describes the one copy that is kept. */
static bool is_same_function(Dwarf_Die *a, Dwarf_Die *b)
{
    const char *name = debug_linkage_name(a), *other = debug_linkage_name(b);
    return name && other && strcmp(name, other) == 0 &&
           dwarf_hasattr_integrate(a, DW_AT_external) && dwarf_hasattr_integrate(b, DW_AT_external);
}

bool debug_info_is_ambiguous(struct debug_info *debug, uint64_t address)
{
    Dwarf_Die first = {0};
    size_t claims = 0;
    vec_for_each (span, &debug->unit_spans) {
        if (locate_in_span(&address, span) != 0)
            continue;
        if (++claims > MAX_COPIES)
            return true;
        const span_vec *spans = function_spans(debug, &debug->units.items[span->owner]);
        if (spans->count == 0 && claims > 1)
            return true;
        vec_for_each (inner, spans) {
            Dwarf_Die *function = &debug->functions.items[inner->owner];
            if (locate_in_span(&address, inner) != 0)
                continue;
            if (first.addr && !is_same_function(&first, function))
                return true;
            first = *function;
        }
    }
    return false;
}

/* Moves `die` to its child that holds the address. */
static bool descend(Dwarf_Die *die, uint64_t address)
{
    if (dwarf_child(die, die) != 0)
        return false;
    while (dwarf_haspc(die, address) <= 0)
        if (dwarf_siblingof(die, die) != 0)
            return false;
    return true;
}

static void collect_scopes(Dwarf_Die die, uint64_t address, struct debug_place *place)
{
    place->scopes[place->scope_count++] = die;
    while (place->scope_count < DEBUG_MAX_SCOPES && descend(&die, address))
        if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
            place->scopes[place->scope_count++] = die;
}

const char *debug_full_path(Dwarf_Die *unit, const char *file)
{
    Dwarf_Attribute attribute;
    const char *directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (!file || file[0] == '/' || !directory || directory[0] != '/')
        return intern(file);
    AUTO_FREE char *path = xasprintf("%s/%s", directory, file + (starts_with(file, "./") ? 2 : 0));
    return intern(path);
}

static struct position line_position(Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line, column;
    Dwarf_Addr start;
    if (!row || dwarf_lineno(row, &line) != 0 || dwarf_linecol(row, &column) != 0 ||
        dwarf_lineaddr(row, &start) != 0)
        return (struct position){0};
    const char *file = debug_full_path(unit, dwarf_linesrc(row, NULL, NULL));
    return (struct position){file, line, column, .is_own = start == address};
}

/* Each real sequence of rows ends where one of the unit's ranges does. */
bool debug_info_lines_are_mixed(const struct debug_info *debug, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Lines *rows;
    size_t count;
    Dwarf_Addr at;
    if (dwarf_getsrclines(unit, &rows, &count) != 0 ||
        dwarf_lineaddr(dwarf_onesrcline(rows, 0), &at) != 0 || debug_info_covers(debug, at))
        return false;
    for (size_t i = count; i-- > 0;) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        bool is_end;
        if (dwarf_lineaddr(row, &at) != 0 || at <= address)
            break;
        if (dwarf_lineendsequence(row, &is_end) != 0 || !is_end)
            continue;
        const struct span *span = find_span(&debug->unit_spans, at - 1);
        if (!span || span->end != at)
            return true;
    }
    return false;
}

bool debug_info_covers(const struct debug_info *debug, uint64_t address)
{
    return find_span(&debug->unit_spans, address) != NULL;
}

bool debug_info_place(struct debug_info *debug, uint64_t address, struct debug_place *place)
{
    const struct span *span = debug ? find_span(&debug->unit_spans, address) : NULL;
    if (!span)
        return false;
    struct unit *unit = &debug->units.items[span->owner];
    place->unit = unit->die;
    place->position = line_position(&unit->die, address);
    place->scope_count = 0;
    place->section.start = span->start;
    place->section.end = span->end;
    const struct span *inner = find_span(function_spans(debug, unit), address);
    if (inner)
        collect_scopes(debug->functions.items[inner->owner], address, place);
    return true;
}

static bool read_number(Dwarf_Die *die, unsigned name, Dwarf_Word *value)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), value) == 0;
}

struct position debug_call_position(Dwarf_Die *scope)
{
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (!read_number(scope, DW_AT_call_file, &file) ||
        !read_number(scope, DW_AT_call_line, &line) || !dwarf_diecu(scope, &unit, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return (struct position){0};
    return (struct position){
        .file = debug_full_path(&unit, dwarf_filesrc(files, file, NULL, NULL)),
        .line = line,
    };
}

const char *debug_linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    if (dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute) ||
        dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute))
        return dwarf_formstring(&attribute);
    return NULL;
}
