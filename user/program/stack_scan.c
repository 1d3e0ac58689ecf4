#include "program/stack_scan.h"

#include "base/util.h"

#define THREADS_IN_A_SCAN 16
#define GOROUTINES_IN_A_SCAN 64
#define BLOCK_BYTES 2048 /* the smallest stack of a goroutine, and never across two pages */
#define REACH_BYTES 16384

struct stack {
    uint64_t low, high, sp;
};

typedef VEC(struct stack) stack_vec;

static void find_threads(struct stack_scanner *scanner, stack_vec *stacks)
{
    tid_vec threads = {0};
    process_threads(scanner->process, &threads);
    for (size_t left = MIN(threads.count, THREADS_IN_A_SCAN); left; left--) {
        pid_t tid = threads.items[scanner->next_thread++ % threads.count];
        uint64_t sp = process_stack_pointer(scanner->process, tid);
        vec_push(stacks, (struct stack){0, UINT64_MAX, sp});
    }
    vec_free(&threads);
}

/* 0 if it cannot be read. */
static uint64_t word_at(const struct stack_scanner *scanner, uint64_t address, size_t index)
{
    uint64_t word = 0;
    process_read(scanner->process, address + index * sizeof(word), &word, sizeof(word));
    return word;
}

/*
 * The runtime lists the oldest first, which are those that work in the background, and the dead
 * too. A `g` begins with the bounds of its stack, and where it last stopped follows its `m`.
 */
static void find_goroutines(struct stack_scanner *scanner, const struct module *module,
                            stack_vec *stacks)
{
    uint64_t slice = module->go.all_goroutines + module->bias;
    uint64_t all = word_at(scanner, slice, 0), count = word_at(scanner, slice, 1);
    for (size_t left = MIN(count, GOROUTINES_IN_A_SCAN); left; left--) {
        uint64_t g = word_at(scanner, all, scanner->next_goroutine++ % count);
        struct stack stack = {word_at(scanner, g, 0), word_at(scanner, g, 1),
                              word_at(scanner, g + module->go.layout.g_m, 1)};
        vec_push(stacks, stack);
    }
}

/* False if it cannot be read, or has never been used. */
static bool scan_block(const struct stack_scanner *scanner, uint64_t address,
                       function_ref_vec *found)
{
    uint64_t words[BLOCK_BYTES / sizeof(uint64_t)], any = 0;
    if (!process_read(scanner->process, address, words, sizeof(words)))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        struct function_ref function;
        if (words[i] && modules_sampled_function_at(scanner->modules, words[i], &function))
            vec_push(found, function);
        any |= words[i];
    }
    return any;
}

static void scan_stack(const struct stack_scanner *scanner, const struct stack *stack,
                       const struct mapping *mapping, function_ref_vec *found)
{
    uint64_t middle = stack->sp - stack->sp % BLOCK_BYTES;
    uint64_t low = MAX(MAX(stack->low, mapping->start), middle - REACH_BYTES);
    uint64_t high = MIN(MIN(stack->high, mapping->end), middle + REACH_BYTES);
    for (uint64_t at = middle; at < high; at += BLOCK_BYTES)
        scan_block(scanner, at, found);
    for (uint64_t at = middle; at > low && scan_block(scanner, at - BLOCK_BYTES, found);)
        at -= BLOCK_BYTES;
}

static int compare_to_mapping(const void *address, const void *item)
{
    const struct mapping *mapping = item;
    uint64_t at = *(const uint64_t *)address;
    return at < mapping->start ? -1 : at >= mapping->end;
}

/* It keeps to anonymous memory, since reading a file's pages could wait for a disk, or fill one. */
void stack_scan(struct stack_scanner *scanner, function_ref_vec *found)
{
    stack_vec stacks = {0};
    vec_for_each (module, scanner->modules) {
        if ((*module)->go.all_goroutines && !(*module)->gone)
            find_goroutines(scanner, *module, &stacks);
    }
    find_threads(scanner, &stacks);

    mapping_vec mappings = maps_read_anonymous(scanner->process);
    vec_for_each (stack, &stacks) {
        const struct mapping *mapping = mappings.count
                                            ? bsearch(&stack->sp, mappings.items, mappings.count,
                                                      sizeof(*mapping), compare_to_mapping)
                                            : NULL;
        if (mapping)
            scan_stack(scanner, stack, mapping, found);
    }
    vec_free(&mappings);
    vec_free(&stacks);
}
