#include "sampler/witness.h"

#include <string.h>

#include "base/intern.h"
#include "base/util.h"
#include "runtime/native.h"
#include "sampler/naming.h"
#include "sampler/stacks.h"
#include "x86/trap.h"

struct scene {
    const module_vec *modules;
    const struct process *process;
    const struct module *module;
    const struct function *function;
    struct trapped_access found; /* in the target's addresses */
};

static bool identify(struct scene *scene, const struct rw_snapshot *snapshot)
{
    uint64_t ip = snapshot->registers[RW_IP];
    scene->module = modules_at(scene->modules, ip);
    scene->function = module_function_at(scene->module, ip);
    if (!scene->function)
        return false;
    struct trap trap = {
        .function =
            image_bytes(scene->module->image, scene->function->start, scene->function->size),
        .function_start = scene->function->start + scene->module->bias,
        .function_size = scene->function->size,
        .registers = snapshot->registers,
        .stepped = snapshot->position == RW_STEPPED,
        .watched = snapshot->address,
        .watched_size = snapshot->size,
    };
    if (!trap.function)
        return false;
    if (snapshot->position != RW_BEFORE)
        return trap_explain(&trap, &scene->found);

    size_t offset = ip - trap.function_start;
    scene->found = (struct trapped_access){
        .is_write = true, .address = snapshot->address, .size = snapshot->size};
    return decode(trap.function + offset, trap.function_size - offset, ip,
                  &scene->found.instruction);
}

/* Makes the helper's caller the top of the stack. */
static void charge_to_caller(struct access *access, size_t helper_frames, const char *helper)
{
    access->via = intern(helper);
    stack_drop_innermost(&access->stack, helper_frames);
}

static void judge_go(const struct scene *scene, struct access *access, struct evidence *evidence)
{
    size_t helper_frames = go_judge_access(&scene->module->go, scene->function,
                                           &scene->found.instruction, &access->stack, evidence);
    if (helper_frames && evidence->origin == ORIGIN_SOURCE)
        charge_to_caller(access, helper_frames, access->stack.items[helper_frames - 1].function);
}

static bool is_native_runtime(const struct module *module, const struct function *function)
{
    return module->is_runtime_library ||
           native_standing(function, module->is_executable) == STANDING_RUNTIME;
}

/* The C library's copies of memcpy have no names, so it is known by the call that led to it. */
static const char *copier_called_before(const module_vec *modules, uint64_t return_address)
{
    const struct module *module = modules_at(modules, return_address - 1);
    const struct function *caller = module_function_at(module, return_address - 1);
    struct instruction call;
    if (!caller || is_native_runtime(module, caller) ||
        !module_call_before(module, return_address, &call))
        return NULL;
    const char *callee = native_callee_of(module->image, &call, 0);
    return native_call_stores(callee, &call.extent) ? callee : NULL;
}

static void judge_native_runtime(const struct scene *scene, struct access *access,
                                 struct evidence *evidence)
{
    size_t frames = 1;
    while (frames < access->stack.count && access->stack.items[frames - 1].inlined)
        frames++;
    const char *copier =
        frames < access->stack.count
            ? copier_called_before(scene->modules, access->stack.items[frames].address)
            : NULL;
    evidence->origin = copier ? ORIGIN_SOURCE : ORIGIN_RUNTIME;
    if (copier) {
        evidence->atomicity = ATOMICITY_PLAIN;
        charge_to_caller(access, frames, copier);
    }
}

/* In a stripped static program, nothing tells the C library's code from the program's. */
static bool may_be_static_libc(const struct scene *scene)
{
    vec_for_each (module, scene->modules) {
        if ((*module)->is_runtime_library)
            return false;
    }
    return !scene->function->name;
}

static int open_source(void *process, const char *path)
{
    return process_open_as_owner(process, path);
}

static void judge_native(const struct scene *scene, struct access *access,
                         struct evidence *evidence)
{
    const struct instruction *instruction = &scene->found.instruction;
    const struct module *module = scene->module;
    if (access->via) {
        evidence->origin = ORIGIN_SOURCE;
        evidence->atomicity = ATOMICITY_PLAIN;
        return;
    }
    bool is_global = instruction->extent.base == RW_IP || instruction->extent.base == RW_ZERO;
    struct source_query query = {
        .instruction = instruction->address - module->bias,
        .data = is_global ? access->address - module->bias : 0,
        .is_write = scene->found.is_write,
        .open = open_source,
        .context = (void *)scene->process,
    };
    evidence->atomicity = native_atomicity(module->image, instruction, &query);
    if (evidence->atomicity == ATOMICITY_PLAIN && may_be_static_libc(scene))
        evidence->atomicity = ATOMICITY_UNKNOWN;
    /* A compiler may invent a load, but neither a store nor an atomic access. */
    evidence->origin = query.is_write || evidence->atomicity == ATOMICITY_ATOMIC
                           ? ORIGIN_SOURCE
                           : ORIGIN_MAYBE_MADE_UP;
}

static const char *helper_called(const struct scene *scene)
{
    const struct module *module = scene->module;
    const struct instruction *call = &scene->found.instruction;
    const struct function *callee = module_function_at(module, call->target);
    return callee ? callee->name : native_callee_of(module->image, call, module->bias);
}

static void name_access(const struct scene *scene, const struct rw_snapshot *snapshot,
                        struct access *access)
{
    char thread_name[sizeof snapshot->thread_name + 1] = "";
    memcpy(thread_name, snapshot->thread_name, sizeof snapshot->thread_name);
    access->thread_name = *thread_name ? intern(thread_name) : NULL;
    access->variable = naming_variable(scene->modules, scene->module, snapshot, &scene->found);
    if (access->stack.count)
        access->source_line =
            naming_source_line(scene->modules, scene->process, access->stack.items);
}

void witness(const module_vec *modules, const struct process *process,
             const struct rw_snapshot *snapshot, struct access *access, struct evidence *evidence)
{
    struct scene scene = {.modules = modules, .process = process};
    *access = (struct access){.thread = snapshot->tid, .goroutine = snapshot->goid};
    *evidence = (struct evidence){.origin = ORIGIN_UNKNOWN};
    if (!identify(&scene, snapshot))
        return;

    const struct instruction *instruction = &scene.found.instruction;
    evidence->kind = scene.found.is_write ? ACCESS_WRITE : ACCESS_READ;
    access->address = scene.found.address;
    access->size = MIN(scene.found.size, UINT32_MAX);
    stack_unwind(modules, snapshot, instruction->address, &access->stack);
    if (snapshot->gopc && snapshot->goid != 1)
        stack_append(modules, snapshot->gopc, true, &access->created_at);
    if (instruction->flow != FLOW_NEXT)
        access->via = intern(helper_called(&scene));

    if (instruction->inexact)
        evidence->origin = ORIGIN_OVER_READ;
    else if (coverage_may_be_counter(&scene.module->coverage, &instruction->extent,
                                     access->address - scene.module->bias))
        evidence->origin = ORIGIN_RUNTIME;
    else if (scene.function->is_go)
        judge_go(&scene, access, evidence);
    else if (is_native_runtime(scene.module, scene.function))
        judge_native_runtime(&scene, access, evidence);
    else
        judge_native(&scene, access, evidence);
    access->kind = evidence->kind;
    if (evidence->origin == ORIGIN_SOURCE || evidence->origin == ORIGIN_MAYBE_MADE_UP)
        name_access(&scene, snapshot, access);
}
