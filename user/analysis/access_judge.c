#include "analysis/access_judge.h"

#include "analysis/naming.h"
#include "analysis/stacks.h"
#include "base/intern.h"
#include "base/util.h"
#include "runtime/native.h"

/* Makes the helper's caller the top of the stack. */
static void charge_to_caller(struct access *access, size_t helper_frames, const char *helper)
{
    access->via = intern(helper);
    stack_drop_innermost(&access->stack, helper_frames);
}

static void judge_go(const struct decoded_access *decoded, struct access *access,
                     struct evidence *evidence)
{
    size_t helper_frames = go_judge_access(&decoded->module->go, decoded->function,
                                           &decoded->found.instruction, &access->stack, evidence);
    if (helper_frames && evidence->origin == ORIGIN_SOURCE)
        charge_to_caller(access, helper_frames, access->stack.items[helper_frames - 1].function);
}

static bool is_native_runtime(const struct module *module, const struct function *function)
{
    return module->is_runtime_library ||
           native_code_class(function, module->is_executable) == CODE_CLASS_RUNTIME;
}

/* The C library's copies of memcpy have no names, so it is known by the call that led to it. */
static const char *copier_called_before(const module_vec *modules, uint64_t address)
{
    const struct module *module = modules_at(modules, address - 1);
    const struct function *caller = module_function_at(module, address - 1);
    struct instruction call;
    if (!caller || is_native_runtime(module, caller) || !module_call_before(module, address, &call))
        return NULL;
    const char *callee = native_callee_of(module->image, &call, 0);
    return native_call_stores(callee, &call.extent) ? callee : NULL;
}

/* How many frames are of the innermost function, and of what is inlined into it. */
static size_t count_own_frames(const frame_vec *stack)
{
    size_t frames = 1;
    while (frames < stack->count && stack->items[frames - 1].inlined)
        frames++;
    return frames;
}

/* Where that function returns to, or 0. */
static uint64_t return_address(const frame_vec *stack)
{
    size_t frames = count_own_frames(stack);
    return frames < stack->count ? stack->items[frames].address : 0;
}

static void judge_native_runtime(const struct decoded_access *decoded, struct access *access,
                                 struct evidence *evidence)
{
    const char *copier = copier_called_before(decoded->modules, return_address(&access->stack));
    evidence->origin = copier ? ORIGIN_SOURCE : ORIGIN_RUNTIME;
    if (copier) {
        evidence->atomicity = ATOMICITY_PLAIN;
        charge_to_caller(access, count_own_frames(&access->stack), copier);
    }
}

/* In a stripped static program, nothing tells the C library's code from the program's. */
static bool may_be_static_libc(const struct decoded_access *decoded)
{
    vec_for_each (module, decoded->modules) {
        if ((*module)->is_runtime_library)
            return false;
    }
    return !decoded->function->name;
}

static int open_source(void *process, const char *path)
{
    return process_open_as_owner(process, path);
}

/* Reading a unit and its source takes milliseconds, and the same few instructions keep coming. */
static struct source_finding examine(const struct decoded_access *decoded,
                                     const struct source_query *query)
{
    static struct answer {
        uint64_t module_serial;
        struct source_query query;
        struct source_finding finding;
    } answers[1021];

    struct answer *answer =
        &answers[(query->instruction + query->data + query->caller) % ARRAY_SIZE(answers)];
    if (answer->module_serial != decoded->module->serial ||
        answer->query.instruction != query->instruction || answer->query.data != query->data ||
        answer->query.caller != query->caller || answer->query.is_write != query->is_write)
        *answer = (struct answer){
            decoded->module->serial, *query,
            native_examine(decoded->module->image, &decoded->found.instruction, query)};
    return answer->finding;
}

/* A load may be widened over several fields, of which the source reads only some. */
static bool reads_only_written_bytes(const struct decoded_access *decoded)
{
    const struct trapped_access *load = &decoded->found;
    if (load->is_vague)
        return load->instruction.extent.size == 1 && !load->instruction.thread_local;
    return load->address >= decoded->written &&
           load->address + load->size <= decoded->written + decoded->written_size;
}

/*
 * That a load seems atomic is no help: an invented one takes the position of what it lands beside.
 */
static bool is_read_by_source(const struct decoded_access *decoded)
{
    return reads_only_written_bytes(decoded) &&
           native_load_is_needed(decoded->module->image, decoded->module->bias, &decoded->code,
                                 &decoded->found.instruction);
}

static void judge_native(const struct decoded_access *decoded, struct access *access,
                         struct evidence *evidence)
{
    const struct instruction *instruction = &decoded->found.instruction;
    const struct module *module = decoded->module;
    if (access->via) {
        evidence->origin = ORIGIN_SOURCE;
        evidence->atomicity = ATOMICITY_PLAIN;
        return;
    }
    uint64_t data = access->address - module->bias;
    uint64_t caller = return_address(&access->stack) - module->bias;
    struct source_query query = {
        .instruction = instruction->address - module->bias,
        .data = image_occupies(module->image, data) ? data : 0,
        .caller = image_occupies(module->image, caller) ? caller : 0,
        .is_write = decoded->found.is_write,
        .is_update = instruction->reads && instruction->writes,
        .open = open_source,
        .context = (void *)decoded->process,
    };
    struct source_finding finding = examine(decoded, &query);
    evidence->atomicity = finding.atomicity;
    evidence->doubt = finding.doubt;
    if (finding.atomicity == ATOMICITY_UNKNOWN && finding.doubt != DOUBT_FOLDING &&
        naming_is_atomic(decoded->modules, module, decoded->snapshot, &decoded->found))
        evidence->atomicity = ATOMICITY_ATOMIC;
    if (finding.atomicity == ATOMICITY_PLAIN && may_be_static_libc(decoded)) {
        evidence->atomicity = ATOMICITY_UNKNOWN;
        evidence->doubt = DOUBT_STATIC_LIBC;
    }
    bool is_made =
        !finding.may_be_invented && (decoded->found.is_write || is_read_by_source(decoded));
    evidence->origin = is_made ? ORIGIN_SOURCE : ORIGIN_MAYBE_MADE_UP;
}

void access_judge(const struct decoded_access *decoded, struct access *access,
                  struct evidence *evidence)
{
    const struct instruction *instruction = &decoded->found.instruction;
    if (instruction->inexact)
        evidence->origin = ORIGIN_OVER_READ;
    else if (profile_counters_may_hold(&decoded->module->counters, &instruction->extent,
                                       access->address - decoded->module->bias))
        evidence->origin = ORIGIN_RUNTIME;
    else if (decoded->function->is_go)
        judge_go(decoded, access, evidence);
    else if (is_native_runtime(decoded->module, decoded->function))
        judge_native_runtime(decoded, access, evidence);
    else
        judge_native(decoded, access, evidence);
}
