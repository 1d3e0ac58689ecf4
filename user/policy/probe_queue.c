#include "policy/probe_queue.h"

#include "base/util.h"
#include "policy/tunables.h"

void probe_queue_free(struct probe_queue *queue)
{
    for (enum queue number = 0; number < QUEUE_COUNT; number++)
        vec_free(&queue->queues[number].functions);
    readers_free(&queue->readers);
}

static void enqueue(struct probe_queue *queue, enum queue number, struct queued_function function)
{
    if (function.module->gone ||
        (queue->is_confined && !function.module->functions[function.function].is_aimed_at))
        return;
    struct function_queue *line = &queue->queues[number];
    vec_push(&line->functions, function);
    if (line->head > line->functions.count / 2) {
        line->functions.count -= line->head;
        memmove(line->functions.items, line->functions.items + line->head,
                line->functions.count * sizeof(function));
        line->head = 0;
    }
}

static enum queue running_queue(const struct code_function *function)
{
    if (function->code_class == CODE_CLASS_STANDARD_LIBRARY)
        return QUEUE_RUNNING_STANDARD;
    return function->seen_running ? QUEUE_RUNNING : QUEUE_CALLED;
}

static void enqueue_remembered(struct probe_queue *queue, struct code_module *module)
{
    vec_for_each (number, &module->remembered) {
        enum queue running = running_queue(&module->functions[*number]);
        enqueue(queue, running == QUEUE_CALLED ? QUEUE_REMEMBERED : running,
                (struct queued_function){.module = module, .function = *number});
    }
}

static void enqueue_sweep(struct probe_queue *queue, struct code_module *module,
                          enum code_class code_class)
{
    struct queued_function queued = {.module = module, .moves_sweep = !queue->is_steered};
    for (size_t i = 0; i < module->function_count; i++) {
        queued.function = (module->sweeps[code_class].next + i) % module->function_count;
        if (module->functions[queued.function].code_class == code_class)
            enqueue(queue, QUEUE_SWEEP + code_class, queued);
    }
}

static int longest_unswept_first(const void *a, const void *b, void *code_class)
{
    const struct code_module *left = *(struct code_module *const *)a;
    const struct code_module *right = *(struct code_module *const *)b;
    enum code_class which = *(enum code_class *)code_class;
    return COMPARE(left->sweeps[which].moved_at, right->sweeps[which].moved_at)
               ?: COMPARE(left->serial, right->serial);
}

void probe_queue_add(struct probe_queue *queue, struct code_module **modules, size_t count)
{
    for (size_t i = 0; i < count; i++)
        enqueue_remembered(queue, modules[i]);
    for (enum code_class code_class = 0; count && code_class < CODE_CLASS_RUNTIME; code_class++) {
        qsort_r(modules, count, sizeof(*modules), longest_unswept_first, &code_class);
        for (size_t i = 0; i < count; i++)
            enqueue_sweep(queue, modules[i], code_class);
    }
}

void probe_queue_forget(struct probe_queue *queue, const struct code_module *module)
{
    for (struct function_queue *line = queue->queues; line < queue->queues + QUEUE_COUNT; line++) {
        const struct queued_function *head = line->functions.items + line->head;
        if (line->next_site && head->module == module)
            line->next_site = 0;
        vec_remove_if(queued, &line->functions, queued < head || queued->module == module);
        line->head = 0;
    }
    readers_forget(&queue->readers, module);
}

void probe_queue_promote(struct probe_queue *queue, struct function_ref function)
{
    struct code_function *known = function_of(function);
    if (!known->promoted)
        enqueue(queue, running_queue(known),
                (struct queued_function){.module = function.module, .function = function.number});
    known->promoted = true;
}

void probe_queue_aim_at(struct probe_queue *queue, struct site *site)
{
    struct code_function *function = &site->module->functions[site->function];
    function->is_aimed_at = function->promoted = true;
    function->code_class = CODE_CLASS_OWN;
    probe_queue_put_back(queue, site, URGENCY_PROMPT);
}

static void enqueue_neighbours(struct probe_queue *queue, struct code_module *module, size_t middle)
{
    size_t end = MIN(middle + NEIGHBOURS + 1, module->function_count);
    for (size_t number = middle - MIN(middle, NEIGHBOURS); number < end; number++) {
        struct code_function *function = &module->functions[number];
        if (!function->is_nearby && function->code_class < CODE_CLASS_STANDARD_LIBRARY)
            enqueue(queue, QUEUE_NEARBY,
                    (struct queued_function){.module = module, .function = number});
        function->is_nearby = true;
    }
}

bool probe_queue_note_running(struct probe_queue *queue, struct function_ref function)
{
    struct code_function *known = function_of(function);
    struct queued_function queued = {.module = function.module, .function = function.number};
    if (known->seen_running)
        return false;
    known->seen_running = known->promoted = true;
    enqueue(queue, running_queue(known), queued);
    if (running_queue(known) == QUEUE_RUNNING)
        enqueue(queue, QUEUE_GLOBALS, queued);
    enqueue_neighbours(queue, function.module, function.number);
    return true;
}

bool probe_queue_note_stacked(struct probe_queue *queue, struct function_ref function)
{
    struct code_function *known = function_of(function);
    if (known->seen_running || known->code_class == CODE_CLASS_STANDARD_LIBRARY)
        return false;
    if (known->is_stacked) {
        if (known->scanned)
            readers_try(&queue->readers, function);
        return false;
    }
    known->is_stacked = known->is_reached = true;
    enqueue(queue, QUEUE_STACKED,
            (struct queued_function){.module = function.module, .function = function.number});
    return true;
}

bool probe_queue_is_empty(const struct probe_queue *queue, enum queue number)
{
    if (number == QUEUE_READERS)
        return readers_are_none(&queue->readers);
    return queue->queues[number].head == queue->queues[number].functions.count;
}

enum queue probe_queue_pick(struct probe_queue *queue)
{
    static const unsigned strides[QUEUE_COUNT] = {
        [QUEUE_GLOBALS] = GLOBALS_STRIDE,
        [QUEUE_STACKED] = STACKED_STRIDE,
        [QUEUE_REACHED] = REACHED_STRIDE,
        [QUEUE_RUNNING] = RUNNING_STRIDE,
        [QUEUE_CALLED] = CALLED_STRIDE,
        [QUEUE_RUNNING_STANDARD] = RUNNING_STANDARD_STRIDE,
        [QUEUE_REMEMBERED] = REMEMBERED_STRIDE,
        [QUEUE_READERS] = READERS_STRIDE,
        [QUEUE_NEARBY] = NEARBY_STRIDE,
        [QUEUE_SWEEP + CODE_CLASS_OWN] = OWN_SWEEP_STRIDE,
        [QUEUE_SWEEP + CODE_CLASS_DEPENDENCY] = DEPENDENCY_SWEEP_STRIDE,
        [QUEUE_SWEEP + CODE_CLASS_STANDARD_LIBRARY] = STANDARD_SWEEP_STRIDE,
    };
    enum queue picked = QUEUE_COUNT;
    for (enum queue number = 0; number < QUEUE_COUNT; number++) {
        struct function_queue *line = &queue->queues[number];
        if (probe_queue_is_empty(queue, number))
            line->last_round = queue->round;
        else if (picked == QUEUE_COUNT || line->last_round + strides[number] <
                                              queue->queues[picked].last_round + strides[picked])
            picked = number;
    }
    if (picked != QUEUE_COUNT)
        queue->round = queue->queues[picked].last_round += strides[picked];
    return picked;
}

/* Returns whether the function has no site left to give. */
static bool take_from(const struct code_function *function, bool only_globals, uint32_t *next,
                      size_t wanted, site_vec *sites)
{
    for (; *next < function->site_count; ++*next) {
        struct site *site = &function->sites[*next];
        if (site->state != SITE_QUEUED || (only_globals && !site->is_global))
            continue;
        if (sites->count == wanted)
            return false;
        site_change(site, SITE_GETS_PROBE);
        vec_push(sites, site);
    }
    return true;
}

/* Returns what it cost. The loads that it makes sites of are remembered from earlier runs. */
static int64_t scan(struct probe_queue *queue, struct function_ref function)
{
    size_t known = function.module->loads.count;
    struct result result =
        order_issue(queue->executor, (struct order){ORDER_SCAN, .function = function});
    while (known < function.module->loads.count)
        readers_put_back(&queue->readers, function.module->loads.items[known++]);
    return result.cpu_ns;
}

/* The further a function is from one that was seen running, the longer it waits. */
static void enqueue_callees(struct probe_queue *queue, struct code_module *module,
                            const struct code_function *caller)
{
    bool leads_on = caller->promoted || caller->is_reached;
    for (uint32_t i = 0; leads_on && i < caller->callee_count; i++) {
        struct code_function *callee = &module->functions[caller->callees[i]];
        if (caller->seen_running) {
            probe_queue_promote(queue, (struct function_ref){module, caller->callees[i]});
        } else if (!callee->is_reached && callee->code_class != CODE_CLASS_STANDARD_LIBRARY) {
            callee->is_reached = true;
            enqueue(queue, caller->is_stacked ? QUEUE_STACKED : QUEUE_REACHED,
                    (struct queued_function){.module = module, .function = caller->callees[i]});
        }
    }
}

int64_t probe_queue_take(struct probe_queue *queue, enum queue number, size_t wanted,
                         site_vec *sites)
{
    if (number == QUEUE_READERS)
        return readers_take(&queue->readers, queue->executor, wanted, sites);
    struct function_queue *line = &queue->queues[number];
    size_t scanned = 0;
    int64_t cpu_ns = 0;
    while (!probe_queue_is_empty(queue, number) && scanned < BYTES_SCANNED_IN_A_TAKE) {
        struct queued_function next = line->functions.items[line->head];
        if (sites->count && sites->items[0]->module != next.module)
            break;
        const struct code_function *function = &next.module->functions[next.function];
        if (!function->scanned) {
            cpu_ns += scan(queue, (struct function_ref){next.module, next.function});
            scanned += function->size;
        }
        if (!take_from(function, number == QUEUE_GLOBALS, &line->next_site, wanted, sites))
            break;
        line->head++;
        line->next_site = 0;
        if (next.moves_sweep)
            next.module->sweeps[function->code_class] =
                (struct sweep){.next = next.function + 1, .has_moved = true};
        if (number != QUEUE_GLOBALS)
            enqueue_callees(queue, next.module, function);
    }
    return cpu_ns;
}

void probe_queue_put_back(struct probe_queue *queue, struct site *site, enum urgency urgency)
{
    if (site->is_load) {
        readers_put_back(&queue->readers, site);
        return;
    }
    const struct code_function *function = &site->module->functions[site->function];
    enum queue number = function->is_stacked ? QUEUE_REACHED : QUEUE_SWEEP + function->code_class;
    if (urgency != URGENCY_USUAL || function->promoted)
        number = running_queue(function);
    if (urgency == URGENCY_RARE && number != QUEUE_RUNNING_STANDARD)
        number = QUEUE_REACHED;
    else if (urgency == URGENCY_PROMPT && number == QUEUE_RUNNING && site->is_global)
        number = QUEUE_GLOBALS;
    const struct function_queue *line = &queue->queues[number];

    size_t first_untouched = line->head + (line->next_site > 0);
    bool is_queued = first_untouched < line->functions.count &&
                     vec_last(&line->functions)->module == site->module &&
                     vec_last(&line->functions)->function == site->function;
    if (!is_queued)
        enqueue(queue, number,
                (struct queued_function){.module = site->module, .function = site->function});
}

bool site_is_remote(const struct site *site)
{
    const struct code_function *function = &site->module->functions[site->function];
    return !function->promoted && !function->is_nearby && !function->is_reached;
}
