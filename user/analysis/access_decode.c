#include "analysis/access_decode.h"

#include <string.h>

#include "analysis/decoded_access.h"
#include "analysis/naming.h"
#include "analysis/stacks.h"
#include "base/intern.h"
#include "base/util.h"
#include "runtime/code.h"
#include "runtime/native.h"

static bool identify(struct scene *scene, const struct rw_snapshot *snapshot)
{
    uint64_t ip = snapshot->registers[RW_IP];
    scene->module = modules_at(scene->modules, ip);
    scene->function = module_function_at(scene->module, ip);
    if (!scene->function)
        return false;
    scene->code = code_of(scene->module->image, scene->function);
    scene->code.start += scene->module->bias;
    struct trap trap = {
        .function = scene->code.bytes,
        .function_start = scene->code.start,
        .function_size = scene->code.size,
        .registers = snapshot->registers,
        .stepped = snapshot->position == RW_STEPPED,
        .watched = snapshot->address,
        .watched_size = snapshot->size,
    };
    if (snapshot->position != RW_BEFORE)
        return trap_explain(&trap, &scene->found);

    scene->found = (struct trapped_access){
        .is_write = true, .address = snapshot->address, .size = snapshot->size};
    return listing_decode(&scene->code, ip, &scene->found.instruction);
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
    struct scene scene = {.modules = modules, .process = process, .snapshot = snapshot};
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

    witness_judge(&scene, access, evidence);
    access->kind = evidence->kind;
    if (evidence->origin == ORIGIN_SOURCE || evidence->origin == ORIGIN_MAYBE_MADE_UP) {
        witness_note_shape(&scene, access, evidence);
        name_access(&scene, snapshot, access);
    }
}
