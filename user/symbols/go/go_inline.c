#include "symbols/go/go_inline.h"

#include "base/util.h"

/* moduledata.gofunc is word 38 in Go 1.18 and word 40 in Go 1.20, and releases add words. */
enum {
    GOFUNC_FIRST_WORD = 32,
    GOFUNC_LAST_WORD = 56,
    GOFUNC_SAMPLES = 16,
};

/* The size of a node in an inline tree, and the offsets of its fields. */
struct node_format {
    size_t size, id, name, site;
};

static const struct node_format nodes_before_20 = {.size = 20, .id = 2, .name = 12, .site = 16};
static const struct node_format nodes_from_20 = {.size = 16, .id = 0, .name = 4, .site = 8};

static struct go_inlined_call read_node(const struct go_inlining *inlining,
                                        const struct go_func *func, int32_t index)
{
    const struct go_module *module = func->module;
    const struct node_format *format =
        module->format >= GO_FORMAT_20 ? &nodes_from_20 : &nodes_before_20;
    uint64_t address = inlining->base + func->inline_tree + index * format->size;
    const uint8_t *node = go_memory_bytes(&module->memory, address, format->size);
    if (!node)
        return (struct go_inlined_call){0};

    /* Callers come before their callees, so a walk outwards always ends. */
    uint32_t site = go_load32(node + format->site);
    if (site >= func->size || go_func_value(func, func->inline_table, site) >= index)
        return (struct go_inlined_call){0};

    return (struct go_inlined_call){
        .name = go_func_name(module, go_load32(node + format->name)),
        .site = site,
        .is_wrapper = node[format->id] && node[format->id] == inlining->wrapper_id,
    };
}

bool go_inlined_call_at(const struct go_inlining *inlining, const struct go_func *func,
                        uint32_t offset, struct go_inlined_call *call)
{
    int32_t index = go_func_value(func, func->inline_table, offset);
    if (index < 0)
        return false;
    *call = read_node(inlining, func, index);
    return true;
}

/* Zeros would read as a call of the first name, from offset 0, so that name is no evidence. */
static bool has_tree_at(uint64_t base, const struct go_func *func)
{
    const char *name = read_node(&(struct go_inlining){.base = base}, func, 0).name;
    return name && name != go_func_name(func->module, 0);
}

/* Tries each word of moduledata that may be gofunc on the trees of a few functions. */
static uint64_t find_base(const struct go_module *module)
{
    struct go_func samples[GOFUNC_SAMPLES];
    size_t count = 0;
    for (size_t i = 0; i < module->function_count && count < ARRAY_SIZE(samples); i++) {
        if (go_func_read(module, i, &samples[count]) && samples[count].inline_table)
            count++;
    }

    uint64_t best = 0;
    size_t best_votes = count / 2;
    for (size_t word = GOFUNC_FIRST_WORD; word <= GOFUNC_LAST_WORD; word++) {
        uint64_t base = go_module_word(module, word);
        size_t votes = 0;
        for (size_t i = 0; i < count; i++)
            votes += has_tree_at(base, &samples[i]);
        if (votes > best_votes) {
            best = base;
            best_votes = votes;
        }
    }
    return best;
}

/* Its value changes with the release, but it is always the last, and the runtime has wrappers. */
static uint8_t find_wrapper_id(const struct go_module *module)
{
    uint8_t highest = 0;
    for (size_t i = 0; i < module->function_count; i++) {
        uint8_t id = go_func_id(module, i);
        highest = MAX(highest, id);
    }
    return highest;
}

struct go_inlining go_inlining_find(const struct go_module *module)
{
    return (struct go_inlining){
        .base = module->format == GO_FORMAT_16 ? 0 : find_base(module),
        .wrapper_id = find_wrapper_id(module),
    };
}
