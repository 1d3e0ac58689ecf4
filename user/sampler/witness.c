#include "sampler/witness.h"

#include <string.h>

#include "base/intern.h"
#include "base/util.h"
#include "runtime/native.h"
#include "sampler/naming.h"
#include "sampler/stacks.h"
#include "x86/trap.h"

#define MAX_FLAG_VALUE 3

struct scene {
    const module_vec *modules;
    const struct process *process;
    const struct module *module;
    const struct function *function;
    const struct rw_snapshot *snapshot;
    /* In the target's addresses. */
    struct listing code;
    struct trapped_access found;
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
    scene->code = (struct listing){trap.function, trap.function_start, trap.function_size};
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

/* Reading a unit and its source takes milliseconds, and the same few instructions keep coming. */
static enum atomicity cached_atomicity(const struct scene *scene, const struct source_query *query)
{
    static struct answer {
        uint64_t module_serial;
        struct source_query query;
        enum atomicity atomicity;
    } answers[1021];

    struct answer *answer = &answers[(query->instruction + query->data) % ARRAY_SIZE(answers)];
    if (answer->module_serial != scene->module->serial ||
        answer->query.instruction != query->instruction || answer->query.data != query->data ||
        answer->query.is_write != query->is_write)
        *answer = (struct answer){
            scene->module->serial, *query,
            native_atomicity(scene->module->image, &scene->found.instruction, query)};
    return answer->atomicity;
}

/* A load may be widened over several fields, of which the source reads only some. */
static bool reads_only_watched_bytes(const struct scene *scene)
{
    const struct instruction *load = &scene->found.instruction;
    const struct rw_snapshot *snapshot = scene->snapshot;
    if (load->changed & (REGISTER_BIT(load->extent.base) | REGISTER_BIT(load->extent.index)))
        return load->extent.size == 1; /* its address is lost */
    return !load->thread_local && scene->found.address >= snapshot->address &&
           scene->found.address + scene->found.size <= snapshot->address + snapshot->size;
}

/*
 * A compiler may invent a load, but not a store. That a load seems atomic is no help: an invented
 * one takes the source position of whatever it lands beside.
 */
static bool is_made_by_source(const struct scene *scene)
{
    return scene->found.is_write ||
           (reads_only_watched_bytes(scene) &&
            native_load_is_needed(scene->module->image, scene->module->bias, &scene->code,
                                  &scene->found.instruction));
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
    uint64_t data = access->address - module->bias;
    struct source_query query = {
        .instruction = instruction->address - module->bias,
        .data = image_occupies(module->image, data) ? data : 0,
        .is_write = scene->found.is_write,
        .open = open_source,
        .context = (void *)scene->process,
    };
    evidence->atomicity = cached_atomicity(scene, &query);
    if (evidence->atomicity == ATOMICITY_UNKNOWN &&
        naming_is_atomic(scene->modules, module, scene->snapshot, &scene->found))
        evidence->atomicity = ATOMICITY_ATOMIC;
    if (evidence->atomicity == ATOMICITY_PLAIN && may_be_static_libc(scene))
        evidence->atomicity = ATOMICITY_UNKNOWN;
    evidence->origin = is_made_by_source(scene) ? ORIGIN_SOURCE : ORIGIN_MAYBE_MADE_UP;
}

static const char *helper_called(const struct scene *scene)
{
    const struct module *module = scene->module;
    const struct instruction *call = &scene->found.instruction;
    const struct function *callee = module_function_at(module, call->target);
    return callee ? callee->name : native_callee_of(module->image, call, module->bias);
}

/* The inventory has found which of Go's stores begin a string, a slice or an interface. */
static bool is_word_of_value(const struct scene *scene)
{
    const struct module *module = scene->module;
    if (!module->entries)
        return false;
    const struct function_entry *entry = &module->entries[scene->function - module->functions];
    for (uint32_t i = 0; i < entry->store_count; i++)
        if (entry->stores[i].address + module->bias == scene->found.instruction.address)
            return entry->stores[i].never_park;
    return false;
}

static void note_stored_value(const struct scene *scene, struct evidence *evidence)
{
    const struct instruction *store = &scene->found.instruction;
    const struct rw_snapshot *snapshot = scene->snapshot;
    if (store->operation != OPERATION_MOVE)
        return;
    uint64_t value =
        store->inputs ? snapshot->registers[__builtin_ctz(store->inputs)] : store->constant;
    uint64_t mask = UINT64_MAX >> (64 - 8 * store->width);
    evidence->stores_small_constant = !store->inputs && value <= MAX_FLAG_VALUE;
    evidence->stores_same_value = scene->found.address == snapshot->address &&
                                  store->width <= snapshot->size &&
                                  ((value ^ snapshot->value) & mask) == 0;
}

static void note_shape(const struct scene *scene, const struct access *access,
                       struct evidence *evidence)
{
    const struct instruction *instruction = &scene->found.instruction;
    bool is_wide = access->size > sizeof(uint64_t);
    if (scene->found.is_write) {
        evidence->is_multi_word = is_wide || is_word_of_value(scene);
        evidence->updates = !access->via && dataflow_is_update(&scene->code, instruction);
        note_stored_value(scene, evidence);
    } else if (access->via) {
        evidence->is_multi_word = is_wide;
    } else {
        struct load_uses uses = dataflow_uses(&scene->code, instruction);
        evidence->updates = uses.updated_at != 0;
        evidence->only_tests = uses.tested;
    }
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
    if (evidence->origin == ORIGIN_SOURCE || evidence->origin == ORIGIN_MAYBE_MADE_UP) {
        note_shape(&scene, access, evidence);
        name_access(&scene, snapshot, access);
    }
}
