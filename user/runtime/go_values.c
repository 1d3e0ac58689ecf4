#include "runtime/go_values.h"

#include "base/util.h"
#include "runtime/go.h"
#include "runtime/names.h"
#include "symbols/go/go_image.h"

#define MAX_ROUNDS 1024
#define MAX_LEAD 256
#define ENTRY_CHECK_LENGTH 3 /* in instructions */
#define WORD ((int64_t)sizeof(uint64_t))

/* Before Go 1.26, a long copy is a call into a row of moves, and may have stores before it. */
static const char *const duffs[] = {"runtime.duff*", NULL};

/* An instruction, in a graph without the barriers' slow paths and the copy loops' way back. */
struct node {
    const struct scanned *step;
    const struct instruction *instruction;
    struct node *next, *previous; /* where there is no choice of path between the two */
    struct node *loop;            /* the first of the copy loop that it is in */
    unsigned entries;
    bool is_dead_end; /* a call that never returns, or padding that nothing leads to */
    bool tests_barrier, is_in_value, is_in_reading;
};

struct graph {
    struct image *image;
    struct node *nodes;
    size_t count;
};

static int compare_to_node(const void *address, const void *node)
{
    return COMPARE(*(const uint64_t *)address, ((const struct node *)node)->instruction->address);
}

static struct node *node_at(const struct graph *graph, uint64_t address)
{
    return bsearch(&address, graph->nodes, graph->count, sizeof(struct node), compare_to_node);
}

static struct node *fallen_to(const struct graph *graph, struct node *node)
{
    enum flow flow = node->instruction->flow;
    return flow == FLOW_JUMP || flow == FLOW_STOP || node->is_dead_end ||
                   node + 1 == graph->nodes + graph->count
               ? NULL
               : node + 1;
}

static struct node *jumped_to(const struct graph *graph, const struct node *node)
{
    enum flow flow = node->instruction->flow;
    return flow == FLOW_JUMP || flow == FLOW_BRANCH ? node_at(graph, node->instruction->target)
                                                    : NULL;
}

static bool calls_one_of(const struct graph *graph, const struct node *node,
                         const char *const *names)
{
    if (node->instruction->flow != FLOW_CALL)
        return false;
    const struct function *callee = image_function_at(graph->image, node->instruction->target);
    return callee && name_is_in(callee->name, names);
}

/* The last node of the slow path that starts at `node`; NULL if it is none. */
static struct node *end_of_slow_path(const struct graph *graph, struct node *node)
{
    static const char *const barriers[] = {
        "runtime.gcWriteBarrier*", "runtime.wbMove",      "runtime.wbZero",
        "runtime.typedmemmove",    "runtime.typedmemclr", NULL,
    };
    struct node *last = NULL;
    bool has_barrier = false;
    for (size_t left = graph->count;
         left && node && node->entries == 1 && node->instruction->flow != FLOW_BRANCH; left--) {
        has_barrier |= calls_one_of(graph, node, barriers);
        last = node;
        node = jumped_to(graph, node) ?: fallen_to(graph, node);
    }
    return has_barrier && node && node->entries > 1 ? last : NULL;
}

/* Returns the path that is taken while the collector rests; NULL if the branch is another kind. */
static struct node *cut_slow_path(const struct graph *graph, struct node *branch)
{
    struct node *paths[] = {fallen_to(graph, branch), jumped_to(graph, branch)};
    for (int slow = 0; slow < 2; slow++) {
        struct node *last = end_of_slow_path(graph, paths[slow]);
        if (!last)
            continue;
        (jumped_to(graph, last) ?: last + 1)->entries--;
        last->next = NULL;
        branch->tests_barrier = true;
        return paths[!slow];
    }
    return NULL;
}

/* Straight-line code that stores 16 bytes at a time. Returns the way out; NULL if it is none. */
static struct node *cut_copy_loop(const struct graph *graph, struct node *branch)
{
    struct node *first = jumped_to(graph, branch);
    bool stores = false;
    for (const struct node *node = first; node && node < branch; node++) {
        const struct instruction *instruction = node->instruction;
        if (instruction->flow != FLOW_NEXT || node->entries != 1U + (node == first) ||
            (instruction->writes && instruction->extent.size <= WORD))
            return NULL;
        stores |= instruction->writes;
    }
    if (!stores)
        return NULL;
    first->entries--;
    for (struct node *node = first; node <= branch; node++)
        node->loop = first;
    return fallen_to(graph, branch);
}

static bool is_dead_end(const struct graph *graph, struct node *node)
{
    static const char *const panics[] = {"runtime.gopanic", "runtime.panic*", "runtime.goPanic*",
                                         "runtime.block", NULL};
    const struct instruction *it = node->instruction;
    bool is_padding =
        it->flow == FLOW_NEXT && !it->changed && !it->changes_flags && !it->reads && !it->writes;
    return calls_one_of(graph, node, panics) ||
           (is_padding && node > graph->nodes && !fallen_to(graph, node - 1) && !node->entries);
}

static void connect(const struct graph *graph)
{
    struct node *end = graph->nodes + graph->count;
    graph->nodes->entries = 1;
    for (struct node *node = graph->nodes; node < end; node++) {
        struct node *jumped = jumped_to(graph, node);
        if (jumped)
            jumped->entries++;
    }
    for (struct node *node = graph->nodes; node < end; node++) {
        node->is_dead_end = is_dead_end(graph, node);
        struct node *fallen = fallen_to(graph, node);
        if (fallen)
            fallen->entries++;
        bool may_synchronise = node->instruction->locked || (node->instruction->flow == FLOW_CALL &&
                                                             !calls_one_of(graph, node, duffs));
        if (!may_synchronise)
            node->next = jumped_to(graph, node) ?: fallen;
    }
    for (struct node *node = graph->nodes; node < end; node++) {
        if (node->instruction->flow == FLOW_BRANCH)
            node->next = cut_slow_path(graph, node) ?: cut_copy_loop(graph, node);
    }
    for (struct node *node = graph->nodes; node < end; node++) {
        if (node->next && node->next->entries == 1 && !node->next->previous)
            node->next->previous = node;
        else
            node->next = NULL;
    }
}

/* Whether it is a plain write to memory that another thread may see, and where. */
static bool shared_store(const struct graph *graph, const struct node *node,
                         struct rw_extent *extent)
{
    const struct instruction *instruction = node->instruction;
    *extent = instruction->string ? extent_at_register(RW_DI, 0) : instruction->extent;
    bool stores = calls_one_of(graph, node, duffs)
                      ? go_duff_stores(graph->image, instruction->target, extent)
                      : instruction->writes && !instruction->locked;
    return stores && !(node->step->private_registers & REGISTER_BIT(extent->base));
}

/* --- Where a value lies, by running its stores on symbolic registers. */

struct pointer {
    uint8_t origin; /* the register that it came from at the first store; RW_ZERO if none */
    int64_t offset;
};

struct range {
    int64_t start, end;
};

typedef VEC(struct range) range_vec;

static void run(const struct instruction *instruction, struct pointer *registers)
{
    struct pointer result = {.origin = RW_ZERO};
    bool copies = instruction->operation == OPERATION_MOVE && instruction->copied != RW_ZERO;
    if (instruction->formula == FORMULA_SUM || copies) {
        result = registers[__builtin_ctz(instruction->inputs)];
        result.offset += instruction->addend;
    }
    uint32_t changed = instruction->changed;
    if (instruction->flow == FLOW_CALL)
        changed |= REGISTER_BIT(RW_DI) | REGISTER_BIT(RW_SI);
    for (; changed; changed &= changed - 1)
        registers[__builtin_ctz(changed)] = result;
}

/* The loop counts down the register that was set just before it. 0 if it does not. */
static uint64_t count_rounds(const struct node *branch)
{
    uint32_t counter = branch[-1].instruction->changed;
    const struct node *node = branch->loop->previous;
    while (node && !(node->instruction->changed & counter))
        node = node->previous;
    const struct instruction *set = node ? node->instruction : NULL;
    return set && set->operation == OPERATION_MOVE && !set->inputs && !set->reads &&
                   set->constant <= MAX_ROUNDS
               ? set->constant
               : 0;
}

/* Relative to the address of the first store. Empty where it is not known. */
static struct range range_of(const struct instruction *first, const struct rw_extent *from,
                             const struct instruction *store, const struct rw_extent *extent,
                             const struct pointer *registers)
{
    struct pointer base = registers[extent->base], index = registers[extent->index];
    if (extent->base == RW_IP)
        base.offset = (int64_t)(store->address - first->address);
    if (base.origin != from->base || base.origin == RW_ZERO || index.origin != from->index ||
        (extent->index != RW_ZERO &&
         (index.origin == RW_ZERO || index.offset || extent->scale != from->scale)))
        return (struct range){0};
    int64_t start = base.offset + extent->displacement - from->displacement;
    return (struct range){start, start + extent->size};
}

/* One for each store that runs, in order. */
static range_vec list_ranges(const struct graph *graph, const struct node *first,
                             const struct node *last, const struct rw_extent *from)
{
    struct pointer registers[RW_REGISTERS];
    for (int number = 0; number < RW_REGISTERS; number++)
        registers[number] = (struct pointer){.origin = number};
    range_vec ranges = {0};
    uint64_t round = 0;
    bool has_passed_last = false;
    for (const struct node *node = first;
         node && (!has_passed_last || (node->loop && node->loop == last->loop));) {
        struct rw_extent extent;
        if (shared_store(graph, node, &extent))
            vec_push(&ranges,
                     range_of(first->instruction, from, node->instruction, &extent, registers));
        run(node->instruction, registers);
        has_passed_last |= node == last;
        if (!node->loop || node->instruction->flow != FLOW_BRANCH) {
            node = node->next;
        } else if (!count_rounds(node)) {
            vec_push(&ranges, (struct range){0});
            break;
        } else {
            round = (round + 1) % count_rounds(node);
            node = round ? node->loop : node->next;
        }
    }
    return ranges;
}

static struct rw_extent extent_of(struct rw_extent from, struct range range)
{
    from.displacement = (int32_t)(from.displacement + range.start);
    from.size = MIN(range.end - range.start, UINT16_MAX);
    return from;
}

/* What is written around the first store without a gap. */
static struct range whole_of(const range_vec *ranges)
{
    struct range whole = *ranges->items, before = {0};
    while (whole.end - whole.start != before.end - before.start) {
        before = whole;
        vec_for_each (range, ranges) {
            if (range->start < range->end && range->start <= whole.end && whole.start <= range->end)
                whole = (struct range){MIN(whole.start, range->start), MAX(whole.end, range->end)};
        }
    }
    return whole;
}

static struct range last_word_of(const range_vec *ranges)
{
    struct range word = *vec_last(ranges);
    word.start = MAX(word.start, word.end - WORD);
    for (const struct range *range = ranges->items; range < vec_last(ranges); range++) {
        if (range->start < word.end && word.start < range->end)
            return (struct range){0};
    }
    return word;
}

/* --- Where its probe goes. */

static bool loads_from_heap(const struct instruction *instruction)
{
    return instruction->reads && instruction->operation != OPERATION_COMPARE &&
           instruction->extent.base != RW_SP;
}

/* No load moves across a store or a call, so there a value has been read whole, or not at all. */
static bool may_be_half_read(const struct graph *graph, const struct node *at)
{
    struct rw_extent unused;
    const struct node *node = at;
    while (!shared_store(graph, node, &unused) && !loads_from_heap(node->instruction))
        node = node->next;
    if (!loads_from_heap(node->instruction) || node->instruction->extent.size > WORD)
        return false; /* a wide load begins a copy */
    for (node = at; node->previous; node = node->previous) {
        if (shared_store(graph, node->previous, &unused))
            return false;
        if (loads_from_heap(node->previous->instruction))
            return true;
    }
    /* A branch may follow a load too, unless it is the check of the stack at the entry. */
    return node > graph->nodes + ENTRY_CHECK_LENGTH && node[-1].instruction->flow != FLOW_CALL;
}

static bool reloads(const struct instruction *instruction, enum rw_register base)
{
    const struct rw_extent *slot = &instruction->extent;
    return instruction->operation == OPERATION_MOVE && instruction->reads &&
           instruction->changed == REGISTER_BIT(base) && slot->size == WORD &&
           slot->base == RW_SP && slot->index == RW_ZERO &&
           (uint32_t)slot->displacement < UINT16_MAX;
}

/* The nearest instruction ahead at which the address is known, and no value is under way. */
static void find_lead(const struct graph *graph, const struct node *first, struct go_value *value)
{
    const struct rw_extent *whole = &value->whole;
    uint32_t needed = REGISTER_BIT(RW_SP) | REGISTER_BIT(whole->base) | REGISTER_BIT(whole->index);
    for (const struct node *node = first->previous; node; node = node->previous) {
        const struct instruction *instruction = node->instruction;
        bool reloads_base = reloads(instruction, whole->base) && whole->index != whole->base;
        uint64_t lead = first->instruction->address - instruction->address;
        if ((instruction->changed & needed && !reloads_base) || lead > MAX_LEAD)
            return;
        if (instruction->steppable && !node->loop && !node->is_in_value &&
            !may_be_half_read(graph, node)) {
            value->lead = lead;
            value->base_slot = reloads_base ? instruction->extent.displacement + 1 : 0;
        }
        if (value->lead || reloads_base)
            return;
    }
}

/* --- Which stores make a value. */

static void add_value(const struct graph *graph, struct node *first, const struct node *last,
                      go_value_vec *values)
{
    if (first == last && !first->loop)
        return;
    for (struct node *node = first; node != last->next; node = node->next)
        node->is_in_value = true;

    struct rw_extent from;
    shared_store(graph, first, &from);
    range_vec ranges = list_ranges(graph, first, last, &from);
    struct go_value value = {
        .first = first->step,
        .end = instruction_end(last->instruction),
        .whole = extent_of(from, whole_of(&ranges)),
        .starts_in_loop = first->loop,
    };
    if (last->instruction->flow == FLOW_NEXT)
        value.last_word = extent_of(from, last_word_of(&ranges));
    find_lead(graph, first, &value);
    vec_push(values, value);
    vec_free(&ranges);
}

static struct frame line_of(const struct graph *graph, const struct node *node)
{
    frame_vec frames = {0};
    go_image_symbolize(image_go(graph->image), node->instruction->address, &frames);
    struct frame line = frames.count ? *frames.items : (struct frame){0};
    vec_free(&frames);
    return line;
}

static bool leads_to_barrier(const struct node *node)
{
    while (node && !node->tests_barrier)
        node = node->next;
    return node;
}

/* Scalar words may be stored before the test. Several values in a row may share one. */
static void find_values(const struct graph *graph, struct node *start, go_value_vec *values)
{
    struct node *first = NULL, *last = NULL;
    struct frame line = {0};
    bool has_tested = false, has_pointers = false;
    for (struct node *node = start; node; node = node->next) {
        struct rw_extent unused;
        has_tested |= node->tests_barrier;
        if (!shared_store(graph, node, &unused))
            continue;
        struct frame here = line_of(graph, node);
        if (!first || here.file != line.file || here.line != line.line) {
            if (has_pointers)
                add_value(graph, first, last, values);
            first = node;
            line = here;
        }
        last = node;
        has_pointers = has_tested;
    }
    if (has_pointers)
        add_value(graph, first, last, values);
}

/* --- Which loads make one. */

static bool reads_words(const struct node *node)
{
    const struct instruction *load = node->instruction;
    return load->reads && load->extent.size >= WORD && load->extent.base != RW_SP;
}

/* A load is folded into a comparison only if nothing else uses it. */
static bool only_tests_for_zero(const struct instruction *load)
{
    return load->operation == OPERATION_COMPARE && !load->inputs && !load->constant;
}

/* Whatever their base registers, since a pointer may be in two. A slice's length may be skipped. */
static bool read_neighbours(const struct instruction *first, const struct instruction *second)
{
    const struct rw_extent *a = &first->extent, *b = &second->extent;
    if ((a->base == RW_IP) != (b->base == RW_IP))
        return false;
    int64_t gap = (int64_t)b->displacement - a->displacement +
                  (a->base == RW_IP ? (int64_t)(second->address - first->address) : 0);
    /* A length that is tested guards the pointer before it; a test for nil guards no later word. */
    if (gap > 0 && only_tests_for_zero(first))
        return false;
    return gap && -b->size - WORD <= gap && gap <= a->size + WORD;
}

/* Marks all from a load to a later one that may be of the same value. None moves across a call. */
static void mark_reading(const struct graph *graph, struct node *first)
{
    struct node *last = NULL;
    uint32_t loaded = first->instruction->changed; /* what that points to is another value */
    for (struct node *node = first + 1;
         node < graph->nodes + graph->count && node->instruction->flow != FLOW_CALL &&
         node->instruction->address - first->instruction->address <= MAX_LEAD;
         node++) {
        if (reads_words(node) && !(loaded & REGISTER_BIT(node->instruction->extent.base)) &&
            read_neighbours(first->instruction, node->instruction))
            last = node;
        loaded &= ~node->instruction->changed;
    }
    for (struct node *node = first; last && node <= last; node++)
        node->is_in_reading = true;
}

/* R14 is the `g`, and is read to check the stack. */
static bool may_stop_at(const struct node *load)
{
    return !load->is_in_value && !load->is_in_reading && load->instruction->extent.base != RW_R14;
}

go_value_vec go_values_take(struct image *image, struct scan *scan)
{
    AUTO_FREE struct node *nodes = xcalloc(scan->steps.count, sizeof(*nodes));
    struct graph graph = {image, nodes, scan->steps.count};
    for (size_t i = 0; i < graph.count; i++)
        nodes[i] = (struct node){.step = &scan->steps.items[i],
                                 .instruction = &scan->steps.items[i].instruction};
    connect(&graph);

    go_value_vec values = {0};
    for (struct node *node = nodes; node < nodes + graph.count; node++) {
        if (!node->previous && leads_to_barrier(node))
            find_values(&graph, node, &values);
        if (reads_words(node) && node->instruction->extent.base != RW_R14)
            mark_reading(&graph, node);
    }
    for (size_t i = 0; i < graph.count; i++)
        scan->steps.items[i].is_in_value = nodes[i].is_in_value || nodes[i].is_in_reading;
    vec_remove_if(store, &scan->stores, node_at(&graph, store->instruction.address)->is_in_value);
    vec_remove_if(call, &scan->calls, node_at(&graph, call->instruction.address)->is_in_value);
    vec_remove_if(load, &scan->loads, !may_stop_at(node_at(&graph, load->instruction.address)));
    return values;
}
