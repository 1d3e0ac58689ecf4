#include "analysis/stacks.h"

#include "base/util.h"
#include "runtime/names.h"
#include "symbols/unwind.h"

_Static_assert((int)RW_SP == UNWIND_SP && (int)RW_IP == UNWIND_IP, "both are in DWARF's order");

#define WORD sizeof(uint64_t)
/* Go's tables give no size for a frame that switches stacks: three words and a frame pointer. */
#define CGOCALLBACK_FRAME (4 * WORD)

/* An unwinding under way. */
struct walk {
    const module_vec *modules;
    struct unwind_state state;
    frame_vec *stack;
};

/* What a profiler needs to find the frame's code in the file. */
static void place_in_file(const struct image *image, bool is_return, struct frame *frame)
{
    uint64_t inside = frame->module_address - is_return, offset;
    const struct function *function = image_function_at(image, inside);
    frame->function_size = function ? function->size : 0;
    frame->file_offset = image_offset_of(image, inside, &offset) ? offset + is_return : 0;
}

void stack_append(const module_vec *modules, uint64_t address, bool is_return, frame_vec *stack)
{
    const struct module *module = modules_at(modules, address - is_return);
    size_t first = stack->count;
    if (module)
        image_symbolize(module->image, address - module->bias, is_return, stack);
    else
        vec_push(stack, (struct frame){0});
    for (size_t i = first; i < stack->count; i++) {
        stack->items[i].address = address;
        if (module)
            place_in_file(module->image, is_return, &stack->items[i]);
    }
}

/* The Go function at an address, or NULL. */
static const struct function *go_function_at(const module_vec *modules, uint64_t address)
{
    const struct function *function = module_function_at(modules_at(modules, address), address);
    return function && function->is_go ? function : NULL;
}

/* An address inside the current frame's instruction. */
static uint64_t inside(const struct walk *walk)
{
    return walk->state.registers[UNWIND_IP] - walk->state.ip_is_return;
}

static bool is_in_go_function(const struct walk *walk, const char *name)
{
    const struct function *function = go_function_at(walk->modules, inside(walk));
    return function && function->name && strcmp(function->name, name) == 0;
}

static void append_frame(struct walk *walk)
{
    stack_append(walk->modules, walk->state.registers[UNWIND_IP], walk->state.ip_is_return,
                 walk->stack);
}

static enum unwind_result step(struct walk *walk)
{
    const struct module *module = modules_at(walk->modules, inside(walk));
    return module ? unwind_step(module->image, inside(walk) - module->bias, &walk->state)
                  : UNWIND_STUCK;
}

static enum unwind_result append_callers(struct walk *walk)
{
    enum unwind_result result = UNWIND_STEPPED;
    while (walk->stack->count < STACK_MAX_FRAMES && (result = step(walk)) == UNWIND_STEPPED)
        append_frame(walk);
    return result;
}

/* Returns through the word at `slot`. */
static bool return_through(struct unwind_state *state, uint64_t slot)
{
    if (!stack_read(state, slot, &state->registers[UNWIND_IP]))
        return false;
    state->registers[UNWIND_SP] = slot + WORD;
    state->ip_is_return = true;
    return true;
}

/* From where a goroutine stopped to call C, to the Go function that made the call. */
static bool resume_goroutine(struct walk *walk)
{
    walk->state.ip_is_return = false;
    return is_in_go_function(walk, "runtime.systemstack_switch") && step(walk) == UNWIND_STEPPED;
}

/*
 * From runtime.cgocallback's frame on the system stack, whose first word links to the one before.
 */
static bool resume_system(struct walk *walk)
{
    uint64_t frame = walk->state.registers[UNWIND_SP];
    return return_through(&walk->state, frame + CGOCALLBACK_FRAME) &&
           is_in_go_function(walk, "crosscall2");
}

/*
 * Under cgo, a thread's frames alternate between its goroutine's stack and its system stack.
 * `other` is the stack that the walk is not on, and where it is to go on from there.
 */
static bool change_stacks(struct walk *walk, struct unwind_state *other, uint64_t *system_sp)
{
    struct unwind_state left = walk->state;
    struct walk next = {walk->modules, *other, walk->stack};
    if (is_in_go_function(walk, "runtime.asmcgocall")) {
        if (!resume_goroutine(&next))
            return false;
    } else if (is_in_go_function(walk, "runtime.cgocallback")) {
        next.state.registers[UNWIND_SP] = *system_sp;
        if (!resume_system(&next) || !stack_read(other, *system_sp, system_sp) ||
            !return_through(&left, left.registers[UNWIND_SP] + CGOCALLBACK_FRAME))
            return false;
    } else {
        return false;
    }
    *other = left;
    *walk = next;
    return true;
}

/* Returns whether the walk has changed stacks. */
static bool follow_cgo(struct walk *walk, const struct rw_snapshot *snapshot,
                       enum unwind_result *result)
{
    struct unwind_state other = {
        .registers = {[UNWIND_SP] = snapshot->other_sp, [UNWIND_IP] = snapshot->goroutine_ip},
        .stack = snapshot->other_stack,
        .stack_address = snapshot->other_sp,
        .stack_size = MIN(snapshot->other_stack_size, sizeof(snapshot->other_stack)),
    };
    uint64_t system_sp = snapshot->system_sp;
    bool changed = false;
    while (*result == UNWIND_STUCK && change_stacks(walk, &other, &system_sp)) {
        append_frame(walk);
        *result = append_callers(walk);
        changed = true;
    }
    return changed;
}

/* Go keeps frame pointers, which lead on from where the copy of the stack ends. */
static void follow_chain(struct walk *walk, const struct rw_snapshot *snapshot)
{
    for (size_t i = 0; i < MIN(snapshot->chain_length, RW_CHAIN_FRAMES); i++) {
        const struct rw_link *link = &snapshot->chain[i];
        if (link->frame < walk->state.registers[UNWIND_SP])
            continue;
        if (!go_function_at(walk->modules, link->return_address - 1))
            return;
        stack_append(walk->modules, link->return_address, true, walk->stack);
    }
}

static bool is_in_c_library(const module_vec *modules, const struct frame *frame)
{
    const struct module *module = modules_at(modules, frame->address);
    const char *soname = module ? image_soname(module->image) : NULL;
    return soname && starts_with(soname, "libc.so");
}

/* Go's reports and ThreadSanitizer's leave out what calls main, or a thread's first function. */
static void drop_starters(const struct walk *walk, enum unwind_result result)
{
    static const char *const starters[] = {
        "runtime.goexit",
        "runtime.main",
        "_start",
        "start_thread",
        "__libc_start_main",
        "__libc_start_call_main",
        "clone",
        "__clone",
        "clone3",
        "__clone3",
        NULL,
    };
    frame_vec *stack = walk->stack;
    stack->count = MIN(stack->count, STACK_MAX_FRAMES);
    /* Stripped files have no names for them. */
    bool is_whole = result == UNWIND_OUTERMOST && !go_function_at(walk->modules, inside(walk));
    if (is_whole && stack->count > 1)
        stack->count--;
    while (stack->count > 1 && (name_is_in(vec_last(stack)->function, starters) ||
                                (is_whole && is_in_c_library(walk->modules, vec_last(stack)))))
        stack->count--;
}

static struct walk begin_walk(const module_vec *modules, const void *registers, const uint8_t *copy,
                              size_t size, frame_vec *stack)
{
    struct walk walk = {modules, {.stack = copy, .stack_size = size}, stack};
    memcpy(walk.state.registers, registers, sizeof(walk.state.registers));
    walk.state.stack_address = walk.state.registers[UNWIND_SP];
    return walk;
}

void stack_unwind(const module_vec *modules, const struct rw_snapshot *snapshot,
                  uint64_t instruction, frame_vec *stack)
{
    struct walk walk = begin_walk(modules, snapshot->registers, snapshot->stack,
                                  MIN(snapshot->stack_size, sizeof(snapshot->stack)), stack);
    stack_append(modules, instruction, false, stack);
    enum unwind_result result = append_callers(&walk);
    if (!follow_cgo(&walk, snapshot, &result) && result == UNWIND_STUCK &&
        go_function_at(modules, instruction))
        follow_chain(&walk, snapshot);
    drop_starters(&walk, result);
}

/* The C library's clone() has no rules around its system call, where it has no frame either. */
static bool leave_clone(struct walk *walk)
{
    const struct module *module = modules_at(walk->modules, inside(walk));
    if (step(walk) == UNWIND_STEPPED)
        return true;
    struct instruction call;
    return module && return_through(&walk->state, walk->state.registers[UNWIND_SP]) &&
           modules_at(walk->modules, inside(walk)) == module &&
           module_call_before(module, walk->state.registers[UNWIND_IP], &call);
}

void stack_unwind_thread_start(const module_vec *modules, const struct thread_start *start,
                               frame_vec *stack)
{
    struct walk walk =
        begin_walk(modules, start->registers, start->stack, start->stack_size, stack);
    if (!leave_clone(&walk))
        return;
    append_frame(&walk);
    drop_starters(&walk, append_callers(&walk));
    /* ThreadSanitizer's begin at pthread_create. */
    for (size_t i = 0; i < stack->count; i++) {
        const char *function = stack->items[i].function;
        if (function && (starts_with(function, "pthread_create") ||
                         starts_with(function, "__pthread_create"))) {
            stack_drop_innermost(stack, i);
            break;
        }
    }
}

size_t stack_function_end(const frame_vec *stack, size_t first)
{
    size_t end = first + 1;
    while (end < stack->count && stack->items[end - 1].inlined)
        end++;
    return end;
}

void stack_drop_innermost(frame_vec *stack, size_t count)
{
    stack->count -= count;
    memmove(stack->items, stack->items + count, stack->count * sizeof(*stack->items));
}
