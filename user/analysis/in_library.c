#include "analysis/in_library.h"

#include "analysis/stacks.h"
#include "base/intern.h"
#include "base/util.h"
#include "runtime/code.h"
#include "runtime/names.h"
#include "runtime/native.h"

void in_library_charge_caller(struct access *access, size_t frames, const char *operation)
{
    access->via = intern(operation ?: access->stack.items[frames - 1].function);
    stack_drop_innermost(&access->stack, frames);
}

/* --- C and C++. Most of the C library's code has no names, so it is known by the call to it. */

/* The call with which the program entered the runtime. */
struct entry {
    size_t frames; /* of the runtime */
    const char *callee;
    uint64_t tail_call_end; /* if the callee was reached by a jump, which has left no frame */
};

/* The name of what a function jumps to, if it has only one such way out. */
static const char *find_tail_call(const struct module *module, const struct function *function,
                                  uint64_t *end)
{
    struct listing code = code_of(module->image, function);
    struct instruction jump = {0};
    listing_for_each (step, &code) {
        if ((step.flow != FLOW_JUMP && step.flow != FLOW_BRANCH) ||
            step.target - code.start < code.size)
            continue;
        if (jump.length)
            return NULL;
        jump = step;
    }
    if (!jump.length)
        return NULL;
    *end = instruction_end(&jump) + module->bias;
    return native_callee_of(module->image, &jump, 0);
}

static bool find_entry(const module_vec *modules, const frame_vec *stack, struct entry *entry)
{
    const struct module *module = NULL;
    uint64_t address = 0;
    do {
        entry->frames = stack_function_end(stack, entry->frames);
        if (entry->frames >= stack->count)
            return false;
        address = stack->items[entry->frames].address;
        module = modules_at(modules, address - 1);
    } while (module && module_is_native_runtime(module, module_function_at(module, address - 1)));

    struct instruction call;
    if (!module || !module_call_before(module, address, &call))
        return false;
    const struct function *callee = image_function_at(module->image, call.target);
    entry->callee = callee && !module_is_native_runtime(module, callee)
                        ? find_tail_call(module, callee, &entry->tail_call_end)
                        : native_callee_of(module->image, &call, 0);
    return true;
}

/* An allocator touches blocks that are free, and string functions read past what they are given. */
static enum access_origin origin_in(const struct decoded_access *decoded,
                                    const struct library_call *call, bool is_innermost)
{
    bool writes = decoded->found.is_write;
    if (decoded->found.instruction.locked)
        return ORIGIN_RUNTIME;
    if (native_is_container_code(decoded->function->name))
        return writes ? ORIGIN_SOURCE : ORIGIN_MAYBE_MADE_UP;
    if (!call || library_call_frees(call))
        return ORIGIN_RUNTIME;
    bool is_asked_for =
        call->is_copy ? is_innermost : writes && !decoded->module->replaces_allocator;
    return is_asked_for ? ORIGIN_SOURCE : ORIGIN_RUNTIME;
}

enum access_origin in_library_judge_native(const struct decoded_access *decoded,
                                           struct access *access)
{
    frame_vec *stack = &access->stack;
    struct entry entry = {0};
    if (!find_entry(decoded->modules, stack, &entry))
        return ORIGIN_RUNTIME;
    const struct library_call *call = native_call_named(entry.callee);
    enum access_origin origin =
        origin_in(decoded, call, entry.frames == stack_function_end(stack, 0));
    if (origin == ORIGIN_RUNTIME)
        return origin;

    in_library_charge_caller(access, entry.frames, call ? call->operation ?: entry.callee : NULL);
    if (entry.tail_call_end) {
        frame_vec callers = *stack;
        *stack = (frame_vec){0};
        stack_append(decoded->modules, entry.tail_call_end, true, stack);
        vec_for_each (frame, &callers)
            vec_push(stack, *frame);
        stack->count = MIN(stack->count, STACK_MAX_FRAMES);
        vec_free(&callers);
    }
    return origin;
}

/* --- Go. */

static bool is_rival(const struct decoded_access *decoded, const struct rival *rival)
{
    if (decoded->call)
        return strcmp(decoded->call->names[0], rival->function) == 0;
    return strcmp(decoded->function->name, rival->function) == 0 &&
           (rival->kind == ACCESS_READ || (uint32_t)decoded->snapshot->value != 0);
}

void in_library_judge_rival(const struct decoded_access *decoded, struct access *access,
                            struct evidence *evidence)
{
    const struct rival *rival = decoded->other_call->rival;
    const frame_vec *stack = &access->stack;
    size_t frames = 0;
    while (frames < stack->count && stack->items[frames].function &&
           go_is_runtime(&decoded->module->go, stack->items[frames].function,
                         stack->items[frames].file))
        frames++;
    if (frames == stack->count || !is_rival(decoded, rival)) {
        evidence->origin = ORIGIN_RUNTIME;
        return;
    }
    *evidence = (struct evidence){rival->kind, ORIGIN_SOURCE, .atomicity = ATOMICITY_PLAIN};
    in_library_charge_caller(access, frames, rival->operation);
}

/* --- Both. */

bool in_library_is_standard(const struct frame *frame)
{
    /* C's and C++'s headers, and Rust's sources. */
    static const char *const folders[] = {"/bits/", "/include/c++/", "/library/std/",
                                          "/library/core/", "/library/alloc/"};
    static const char *const paths[] = {"std::*",   "__gnu_cxx::*", "core::*",
                                        "alloc::*", "<core::*",     "<alloc::*",
                                        "<std::*",  "hashbrown::*", NULL};
    if (!frame->function)
        return false;
    if (frame->file && (ends_with(frame->file, ".go") || ends_with(frame->file, "_amd64.s") ||
                        strcmp(frame->file, "<autogenerated>") == 0))
        return go_code_class(&(struct function){.name = frame->function}) >=
               CODE_CLASS_STANDARD_LIBRARY;
    for (size_t i = 0; frame->file && i < ARRAY_SIZE(folders); i++) {
        if (strstr(frame->file, folders[i]))
            return true;
    }
    /* C++ programs have namespaces called `core` too. */
    bool may_be_rust = !frame->file || ends_with(frame->file, ".rs");
    return starts_with(frame->function, "std::") ||
           (may_be_rust && name_is_in(frame->function, paths));
}

/* Without a line, it could not be told later that the frame above is at a return address. */
static bool is_of_library(const struct frame *frame)
{
    return frame->line && in_library_is_standard(frame);
}

/* Copies and maps keep their whole stacks, from which released ids are made. */
static bool drops_frames(const struct library_call *call, bool is_go)
{
    return call && (is_go ? call->is_per_caller : !call->is_copy);
}

const char *in_library_drop_frames(const struct decoded_access *decoded, struct access *access)
{
    bool is_go = decoded->function->is_go;
    if (!drops_frames(decoded->call, is_go) && !drops_frames(decoded->other_call, is_go))
        return NULL;
    size_t frames = 0;
    while (frames < access->stack.count && is_of_library(&access->stack.items[frames]))
        frames++;
    if (!frames || frames == access->stack.count)
        return NULL;
    const char *innermost = access->stack.items[0].function;
    if (is_go)
        in_library_charge_caller(access, frames, NULL);
    else
        stack_drop_innermost(&access->stack, frames);
    return innermost;
}
