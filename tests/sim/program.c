#include "sim/program.h"

#include "sim/dice.h"

#define SITE_BYTES 16

static size_t first_of_class(const struct model *model, int code_class)
{
    size_t first = 0;
    while (code_class--)
        first += (size_t)model->code[code_class].functions;
    return first;
}

static void place_group(struct module *program, const struct model *model,
                        const struct model_running *group, uint64_t *seed)
{
    size_t first = first_of_class(model, group->code_class);
    size_t count = (size_t)model->code[group->code_class].functions;
    for (size_t placed = 0; placed < (size_t)group->functions;) {
        uint32_t number = first + random_next(seed) % count;
        if (program->groups[number])
            continue;
        program->groups[number] = group;
        vec_push(&program->running, number);
        placed++;
    }
}

/* As far as pages go, all functions are of the largest size. */
static size_t function_bytes(const struct model *model)
{
    double bytes = SITE_BYTES;
    for (int code_class = 0; code_class < CODE_CLASS_RUNTIME; code_class++)
        bytes = MAX(bytes, model->code[code_class].bytes);
    return (size_t)bytes;
}

void program_create(struct module *program, const struct model *model, uint64_t *seed)
{
    size_t count = first_of_class(model, CODE_CLASS_RUNTIME);
    size_t pages = count * function_bytes(model) / CODE_PAGE_BYTES + 1;
    *program = (struct module){
        .code = {.module = program,
                 .functions = xcalloc(count, sizeof(struct code_function)),
                 .function_count = count,
                 .patched_pages = xcalloc(pages, sizeof(bool)),
                 .page_count = pages},
        .groups = xcalloc(count, sizeof(*program->groups)),
    };
    int code_class = 0;
    for (size_t number = 0; number < count; number++) {
        while (number >= first_of_class(model, code_class + 1))
            code_class++;
        program->code.functions[number].code_class = code_class;
        program->code.functions[number].size = (uint32_t)model->code[code_class].bytes;
    }
    vec_for_each (group, &model->running)
        place_group(program, model, group, seed);
}

void program_free(struct module *program)
{
    for (size_t number = 0; number < program->code.function_count; number++) {
        struct code_function *function = &program->code.functions[number];
        free(function->site_count ? (void *)function->sites[0].store : NULL);
        free(function->sites);
        free(function->callees);
    }
    free(program->code.functions);
    free(program->code.patched_pages);
    free(program->groups);
    vec_free(&program->running);
}

static struct store running_store(const struct model_running *group, uint64_t *seed)
{
    double kind = roll(seed);
    return (struct store){
        .group = group,
        .rate = group->rate * pow(group->rate_spread, 2 * roll(seed) - 1) / group->burst,
        .looks_shared = kind < group->shared,
        .looks_private = kind >= 1 - group->private,
    };
}

static void choose_callees(const struct module *program, const struct model *model,
                           struct code_function *function, bool runs, uint64_t *seed)
{
    function->callee_count = roll_around(seed, model->code[function->code_class].calls);
    function->callees = xcalloc(function->callee_count, sizeof(*function->callees));
    for (uint32_t i = 0; i < function->callee_count; i++)
        function->callees[i] =
            runs && roll(seed) < model->running_calls
                ? program->running.items[random_next(seed) % program->running.count]
                : random_next(seed) % program->code.function_count;
}

void program_scan(struct module *program, const struct model *model, uint32_t number,
                  uint64_t *seed)
{
    struct code_function *function = &program->code.functions[number];
    const struct model_code *code = &model->code[function->code_class];
    const struct model_running *group = program->groups[number];
    uint32_t running = group ? roll_around(seed, group->sites) : 0;
    uint32_t count = running + roll_around(seed, code->sites);
    function->scanned = true;
    choose_callees(program, model, function, group, seed);
    if (!count)
        return;

    struct store *stores = xcalloc(count, sizeof(*stores));
    function->sites = xcalloc(count, sizeof(*function->sites));
    function->site_count = count;
    for (uint32_t i = 0; i < count; i++) {
        stores[i] = i < running ? running_store(group, seed)
                                : (struct store){.is_refused = roll(seed) < code->refused};
        function->sites[i] = (struct site){
            .store = &stores[i],
            .module = &program->code,
            .function = number,
            .probe_offset = number * function_bytes(model) + i * function_bytes(model) / count,
            .size = sizeof(uint64_t),
            .code_class = function->code_class,
        };
    }
}
