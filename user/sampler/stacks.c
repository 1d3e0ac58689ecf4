#include "sampler/stacks.h"

#include "base/util.h"
#include "runtime/names.h"
#include "symbols/unwind.h"

_Static_assert((int)RW_SP == UNWIND_SP && (int)RW_IP == UNWIND_IP, "both are in DWARF's order");

void stack_append(const module_vec *modules, uint64_t address, bool is_return, frame_vec *stack)
{
    const struct module *module = modules_at(modules, address - is_return);
    size_t first = stack->count;
    if (module)
        image_symbolize(module->image, address - module->bias, is_return, stack);
    else
        vec_push(stack, (struct frame){0});
    for (size_t i = first; i < stack->count; i++)
        stack->items[i].address = address;
}

static bool is_go_at(const module_vec *modules, uint64_t address)
{
    const struct function *function = module_function_at(modules_at(modules, address), address);
    return function && function->is_go;
}

/* Go keeps frame pointers, which lead on from where the copy of the stack ends. */
static void follow_chain(const module_vec *modules, const struct rw_snapshot *snapshot, uint64_t sp,
                         frame_vec *stack)
{
    for (size_t i = 0; i < MIN(snapshot->chain_length, RW_CHAIN_FRAMES); i++) {
        const struct rw_link *link = &snapshot->chain[i];
        if (link->frame < sp)
            continue;
        if (!is_go_at(modules, link->return_address - 1))
            return;
        stack_append(modules, link->return_address, true, stack);
    }
}

/* As Go's own reports do. */
static void drop_outermost_runtime(frame_vec *stack)
{
    static const char *const starters[] = {"runtime.goexit", "runtime.main", NULL};
    stack->count = MIN(stack->count, STACK_MAX_FRAMES);
    while (stack->count > 1 && name_is_in(vec_last(stack)->function, starters))
        stack->count--;
}

void stack_unwind(const module_vec *modules, const struct rw_snapshot *snapshot,
                  uint64_t instruction, frame_vec *stack)
{
    struct unwind_state state = {
        .stack = snapshot->stack,
        .stack_address = snapshot->registers[RW_SP],
        .stack_size = MIN(snapshot->stack_size, sizeof(snapshot->stack)),
    };
    memcpy(state.registers, snapshot->registers, sizeof(state.registers));
    stack_append(modules, instruction, false, stack);

    enum unwind_result result = UNWIND_STEPPED;
    for (uint64_t inside = state.registers[UNWIND_IP]; stack->count < STACK_MAX_FRAMES;
         inside = state.registers[UNWIND_IP] - 1) {
        const struct module *module = modules_at(modules, inside);
        result = module ? unwind_step(module->image, inside - module->bias, &state) : UNWIND_STUCK;
        if (result != UNWIND_STEPPED)
            break;
        stack_append(modules, state.registers[UNWIND_IP], true, stack);
    }
    if (result == UNWIND_STUCK && is_go_at(modules, instruction))
        follow_chain(modules, snapshot, state.registers[UNWIND_SP], stack);
    drop_outermost_runtime(stack);
}

void stack_drop_innermost(frame_vec *stack, size_t count)
{
    stack->count -= count;
    memmove(stack->items, stack->items + count, stack->count * sizeof(*stack->items));
}
