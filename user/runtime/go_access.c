/* Whether the program's source made an access in Go code, and whether it is atomic. */
#include "base/util.h"
#include "runtime/go.h"
#include "runtime/library_calls.h"
#include "runtime/names.h"

/* The parts of the runtime that touch only what their caller's source line says. */
static const char *const helpers[] = {
    "runtime.memmove",
    "runtime.memclr*",
    "runtime.duff*",
    "runtime.typedmemmove",
    "runtime.typedmemclr",
    "runtime.typedslicecopy",
    "runtime.slicecopy",
    "runtime.growslice",
    "runtime.makeslicecopy",
    "runtime.convT*",
    "runtime.slicebytetostring",
    "runtime.gcWriteBarrier*",
    "runtime.map*",
    "runtime.evacuate*",
    "runtime.growWork*",
    "runtime.hashGrow",
    "internal/runtime/maps.*",
    "sync/atomic.*",
    NULL,
};

/* The allocator clears memory with the same code as the program. */
bool go_touches_for_caller(const char *function)
{
    return (name_is_in(function, helpers) && !starts_with(function, "runtime.memclr")) ||
           go_is_rival(function);
}

/* What is inlined into a helper is part of it. */
static size_t count_helper_frames(const frame_vec *stack)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->count; i++) {
        if (name_is_in(stack->items[i].function, helpers))
            count = i + 1;
        else if (!stack->items[i].inlined)
            break;
    }
    return count;
}

static enum access_origin origin_of(const struct go_runtime *runtime,
                                    const struct function *function,
                                    const struct instruction *instruction, const frame_vec *stack,
                                    size_t helper_frames)
{
    if (instruction->nil_check)
        return ORIGIN_NIL_CHECK;
    /* Hashing, comparing and searching read whole words past the end of a short string. */
    if (function->is_go_assembly && !helper_frames && !instruction->writes)
        return ORIGIN_OVER_READ;
    if (helper_frames == stack->count)
        return ORIGIN_UNKNOWN;

    /* Code inlined into the runtime is the runtime's, whatever package it comes from. */
    for (const struct frame *frame = stack->items + helper_frames; frame <= vec_last(stack);
         frame++) {
        if (!frame->function)
            return ORIGIN_UNKNOWN;
        bool is_innermost = frame == stack->items + helper_frames;
        if ((is_innermost || !frame->inlined) &&
            go_is_runtime(runtime, frame->function, frame->file))
            return ORIGIN_RUNTIME;
        if (!frame->inlined)
            break;
    }
    return ORIGIN_SOURCE;
}

size_t go_judge_access(const struct go_runtime *runtime, const struct function *function,
                       const struct instruction *instruction, const frame_vec *stack,
                       struct evidence *evidence)
{
    size_t helper_frames = count_helper_frames(stack);
    evidence->origin = origin_of(runtime, function, instruction, stack, helper_frames);

    /* A barrier reads the old pointer only because its caller is writing a new one. */
    if (starts_with(function->name, "runtime.gcWriteBarrier"))
        evidence->kind = ACCESS_WRITE;

    /* Go's atomic stores are all locked, but its atomic loads are plain moves. */
    if (instruction->locked)
        evidence->atomicity = ATOMICITY_ATOMIC;
    else if (evidence->kind == ACCESS_WRITE && (helper_frames || !function->is_go_assembly))
        evidence->atomicity = ATOMICITY_PLAIN;
    return helper_frames;
}

static bool has_any(const char *line, const char *const *words)
{
    while (*words && !strstr(line, *words))
        words++;
    return *words;
}

/*
 * An atomic load is a MOV of its own, under the line of its call; And and Or begin with one. But if
 * it is a nil check too, older compilers put it under the line that takes the address, which may do
 * so by calling a method, slicing or ranging.
 */
static bool may_load_atomically(const struct instruction *load, const char *line)
{
    static const char *const calls[] = {"Load", "And", "Or", NULL};
    static const char *const addresses[] = {"&", "(", "[", "range ", "_ ", NULL};
    return has_any(line, calls) || starts_with(line, "//") || ends_with(line, ".") ||
           (load->extent.base != RW_IP && has_any(line, addresses));
}

bool go_read_is_plain(const struct instruction *load, const char *helper, const char *line)
{
    if (helper)
        return !starts_with(helper, "sync/atomic.");
    return load->operation != OPERATION_MOVE || (line && !may_load_atomically(load, line));
}
