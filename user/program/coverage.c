#include "program/coverage.h"

#include "base/clock.h"
#include "base/util.h"
#include "program/store.h"
#include "symbols/identity.h"

#define MOST_REMEMBERED_HOLDS (1 << 30) /* leaves room to count on */

/* A later run may have another load, so what earlier ones showed counts for only so much. */
#define MOST_REMEMBERED_LOOKS 4.0f
#define MOST_REMEMBERED_EXPOSURE 3.0f
#define SIXTEENTHS 16

static uint32_t pack_odds(struct odds odds)
{
    uint32_t chance = odds.looks > 0 ? (uint32_t)(odds.near_misses / odds.looks * UINT16_MAX) : 0;
    uint32_t looks = (uint32_t)(MIN(odds.looks, MOST_REMEMBERED_LOOKS) * SIXTEENTHS);
    uint32_t exposure = (uint32_t)(MIN(odds.exposure, MOST_REMEMBERED_EXPOSURE) * SIXTEENTHS);
    return chance << 16 | looks << 8 | exposure;
}

static struct odds unpack_odds(uint32_t value)
{
    float looks = (float)(value >> 8 & UINT8_MAX) / SIXTEENTHS;
    return (struct odds){
        .looks = looks,
        .near_misses = looks * (float)(value >> 16) / UINT16_MAX,
        .exposure = (float)(value & UINT8_MAX) / SIXTEENTHS,
    };
}

/* False unless a function that is sampled starts just there. */
static bool find_function(const struct module *module, uint64_t address, uint32_t *number)
{
    const struct function *function = image_function_at(module->image, address);
    if (!function || function->start != address)
        return false;
    *number = function - module->functions;
    return module->code.functions[*number].code_class != CODE_CLASS_RUNTIME;
}

static bool is_sweep(const struct mark *mark)
{
    return mark->kind >= MARK_SWEEP && mark->kind < MARK_SWEEP + CODE_CLASS_RUNTIME;
}

static int by_time(const void *a, const void *b)
{
    const struct mark *left = a, *right = b;
    return COMPARE(left->value, right->value) ?: mark_compare(a, b);
}

/* Those with a site at which other threads come, and which has had few holds yet. */
static void add_promising_functions(const struct module *module, function_number_vec *numbers)
{
    vec_for_each (mark, &module->marks) {
        struct odds odds = unpack_odds(mark->value);
        if (mark->kind != MARK_ODDS || odds.near_misses == 0 ||
            odds.exposure >= MOST_REMEMBERED_EXPOSURE)
            continue;
        const struct function *function = image_function_at(module->image, mark->address);
        uint32_t number;
        if (function && find_function(module, function->start, &number))
            vec_push(numbers, number);
    }
}

static function_number_vec functions_that_ran(const struct module *module)
{
    mark_vec ran = {0};
    vec_for_each (mark, &module->marks) {
        if (mark->kind == MARK_RAN)
            vec_push(&ran, *mark);
    }
    vec_sort(&ran, by_time);

    function_number_vec numbers = {0};
    add_promising_functions(module, &numbers);
    vec_for_each (mark, &ran) {
        uint32_t number;
        if (find_function(module, mark->address, &number))
            vec_push(&numbers, number);
    }
    vec_free(&ran);
    return numbers;
}

void coverage_load(struct module *module, const struct coverage_folder *folder)
{
    module->identity = image_identity(module->image);
    module->marks = coverage_file_read(folder, module->identity);
    vec_for_each (mark, &module->marks) {
        uint32_t last;
        if (is_sweep(mark) && find_function(module, mark->address, &last))
            module->code.sweeps[mark->kind - MARK_SWEEP] =
                (struct sweep){.next = last + 1, .moved_at = mark->value};
    }
    module->code.remembered = functions_that_ran(module);
}

static const struct mark *find_mark(const struct module *module, enum mark_kind kind,
                                    uint64_t address)
{
    struct mark key = {.address = address, .kind = kind};
    const mark_vec *marks = &module->marks;
    return marks->count ? bsearch(&key, marks->items, marks->count, sizeof(key), mark_compare)
                        : NULL;
}

struct odds coverage_earlier_odds(const struct module *module, uint64_t address)
{
    const struct mark *mark = find_mark(module, MARK_ODDS, address);
    if (mark)
        return unpack_odds(mark->value);
    /* Earlier releases kept only the count. */
    mark = find_mark(module, MARK_HOLDS, address);
    return (struct odds){.looks = mark ? MIN((float)mark->value, MOST_REMEMBERED_LOOKS) : 0};
}

static void mark_store(const struct site *site, uint32_t now, mark_vec *marks)
{
    uint64_t address = site->store->address;
    vec_push(marks, (struct mark){address, MARK_STORE_RAN, now});
    if (site_is_shared(site))
        vec_push(marks, (struct mark){address, MARK_STORE_SHARED, now});
    if (site->history->holds)
        vec_push(marks, (struct mark){address, MARK_HOLDS, site->history->holds});
}

/* They began from the marked odds, and so replace them. The first `old` marks are sorted. */
static void mark_odds(const struct site *site, size_t old, mark_vec *marks)
{
    if (!site->history || !site->history->holds)
        return;
    struct mark mark = {site->store->address, MARK_ODDS, pack_odds(site->history->odds)};
    struct mark *known = old ? bsearch(&mark, marks->items, old, sizeof(mark), mark_compare) : NULL;
    if (known)
        *known = mark;
    else
        vec_push(marks, mark);
}

static void mark_function(const struct module *module, uint32_t number, uint32_t now,
                          mark_vec *marks)
{
    const struct code_function *function = &module->code.functions[number];
    uint64_t start = module->functions[number].start;
    if (function->seen_running || (function->scanned && find_mark(module, MARK_RAN, start)))
        vec_push(marks, (struct mark){start, MARK_RAN, function->scanned ? now : 0});

    for (uint32_t i = 0; i < function->site_count; i++) {
        if (function->sites[i].history)
            mark_store(&function->sites[i], now, marks);
    }
}

static void mark_all_odds(const struct code_module *code, mark_vec *marks)
{
    size_t old = marks->count;
    for (size_t number = 0; number < code->function_count; number++) {
        for (uint32_t i = 0; i < code->functions[number].site_count; i++)
            mark_odds(&code->functions[number].sites[i], old, marks);
    }
    vec_for_each (load, &code->loads)
        mark_odds(*load, old, marks);
}

static void mark_sweep(const struct module *module, enum code_class code_class, uint32_t now,
                       mark_vec *marks)
{
    const struct sweep *sweep = &module->code.sweeps[code_class];
    struct mark moved = {module->functions[sweep->next - 1].start, MARK_SWEEP + code_class, now};
    for (size_t i = marks->count; i-- > 0;) {
        if (marks->items[i].kind == moved.kind)
            vec_swap_remove(marks, i);
    }
    vec_push(marks, moved);
}

/* Leaves one mark of each kind for an address: the sum of the counts, or the latest time. */
static void combine(mark_vec *marks)
{
    vec_sort(marks, mark_compare);
    size_t kept = 0;
    vec_for_each (mark, marks) {
        struct mark *last = kept ? &marks->items[kept - 1] : NULL;
        if (!last || mark_compare(last, mark) != 0)
            marks->items[kept++] = *mark;
        else if (mark->kind == MARK_HOLDS)
            last->value = MIN((uint64_t)last->value + mark->value, MOST_REMEMBERED_HOLDS);
        else
            last->value = MAX(last->value, mark->value);
    }
    marks->count = kept;
}

void coverage_save(const struct module *module, struct coverage_folder *folder)
{
    if (!module->identity)
        return;
    uint32_t now = clock_read(CLOCK_REALTIME) / SECOND;
    mark_vec marks = coverage_file_read(folder, module->identity);
    mark_all_odds(&module->code, &marks);
    for (enum code_class code_class = 0; code_class < CODE_CLASS_RUNTIME; code_class++) {
        if (module->code.sweeps[code_class].has_moved)
            mark_sweep(module, code_class, now, &marks);
    }
    for (uint32_t number = 0; number < module->code.function_count; number++)
        mark_function(module, number, now, &marks);
    combine(&marks);
    if (marks.count)
        coverage_file_write(folder, module->identity, &marks);
    vec_free(&marks);
}
