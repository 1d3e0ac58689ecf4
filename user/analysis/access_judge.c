#include "analysis/access_judge.h"

#include "analysis/in_library.h"
#include "analysis/naming.h"
#include "analysis/stacks.h"
#include "base/util.h"
#include "runtime/native.h"

#define RED_ZONE 128
#define LARGEST_FRAME (1 << 20)

static void judge_go(const struct decoded_access *decoded, struct access *access,
                     struct evidence *evidence)
{
    if (decoded->other_call && decoded->other_call->rival) {
        in_library_judge_rival(decoded, access, evidence);
        return;
    }
    size_t helper_frames = go_judge_access(&decoded->module->go, decoded->function,
                                           &decoded->found.instruction, &access->stack, evidence);
    if (helper_frames && evidence->origin == ORIGIN_SOURCE)
        in_library_charge_caller(access, helper_frames, NULL);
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

/* A load may be widened over several fields, of which the source reads only some. */
static bool reads_only_written_bytes(const struct decoded_access *decoded)
{
    const struct trapped_access *load = &decoded->found;
    if (load->is_vague)
        return load->instruction.extent.size == 1 && !load->instruction.thread_local;
    return load->address >= decoded->written &&
           load->address + load->size <= decoded->written + decoded->written_size;
}

/* A compiler knows that a global, or its own frame, can be read. */
static bool may_fault(const struct decoded_access *decoded)
{
    const struct trapped_access *load = &decoded->found;
    vec_for_each (module, decoded->modules) {
        if ((*module)->image && image_occupies((*module)->image, load->address - (*module)->bias))
            return false;
    }
    return load->address - decoded->snapshot->registers[RW_SP] + RED_ZONE > LARGEST_FRAME &&
           !load->instruction.thread_local;
}

static struct native_facts facts_of(const struct decoded_access *decoded,
                                    const struct access *access)
{
    const struct instruction *instruction = &decoded->found.instruction;
    const struct module *module = decoded->module;
    size_t own = stack_function_end(&access->stack, 0);
    uint64_t caller =
        (own < access->stack.count ? access->stack.items[own].address : 0) - module->bias;
    struct native_facts facts = {
        .caller = image_occupies(module->image, caller) ? caller : 0,
        .is_update = instruction->reads && instruction->writes,
        .is_locked = instruction->locked,
        .is_never_atomic = instruction->never_atomic || instruction->string,
    };
    naming_locate(module, decoded->snapshot, &decoded->found, &facts);
    if (!decoded->found.is_write) {
        facts.is_within_write = reads_only_written_bytes(decoded);
        facts.is_needed =
            native_load_is_needed(module->image, module->bias, &decoded->code, instruction);
        facts.is_against_free = library_call_frees(decoded->other_call);
        facts.may_fault = may_fault(decoded);
        native_note_effect(&decoded->code, instruction, module->bias, &facts);
    }
    return facts;
}

static void judge_native_runtime(const struct decoded_access *decoded, struct access *access,
                                 struct evidence *evidence)
{
    evidence->origin = in_library_judge_native(decoded, access);
    if (evidence->origin == ORIGIN_MAYBE_MADE_UP) {
        struct native_facts facts = facts_of(decoded, access);
        if (facts.is_within_write && native_read_is_needed(decoded->module->image, &facts))
            evidence->origin = ORIGIN_SOURCE;
    }
    if (evidence->origin != ORIGIN_RUNTIME)
        evidence->atomicity = ATOMICITY_PLAIN;
}

static void judge_native(const struct decoded_access *decoded, const struct access *access,
                         struct evidence *evidence, struct native_access *native)
{
    evidence->origin = ORIGIN_SOURCE;
    if (access->via) {
        evidence->atomicity = ATOMICITY_PLAIN;
        return;
    }
    *native = (struct native_access){
        .image = decoded->module->image,
        .image_serial = decoded->module->serial,
        .module = image_path(decoded->module->image),
        .facts = facts_of(decoded, access),
        .may_be_static_libc = may_be_static_libc(decoded),
        .open = open_source,
        .context = (void *)decoded->process,
    };
}

void access_judge(const struct decoded_access *decoded, struct access *access,
                  struct evidence *evidence, struct native_access *native)
{
    const struct instruction *instruction = &decoded->found.instruction;
    evidence->is_compare_exchange = instruction->formula == FORMULA_COMPARE_EXCHANGE;
    if (instruction->inexact)
        evidence->origin = ORIGIN_OVER_READ;
    else if (profile_counters_may_hold(&decoded->module->counters, &instruction->extent,
                                       access->address - decoded->module->bias))
        evidence->origin = ORIGIN_RUNTIME;
    else if (decoded->function->is_go)
        judge_go(decoded, access, evidence);
    else if (module_is_native_runtime(decoded->module, decoded->function))
        judge_native_runtime(decoded, access, evidence);
    else
        judge_native(decoded, access, evidence, native);

    if (decoded->call)
        evidence->promise = decoded->call->promise;
}

void access_judge_go_read(const struct decoded_access *decoded, const struct access *access,
                          const struct evidence *other, struct evidence *evidence)
{
    bool is_against_atomic = other->kind == ACCESS_WRITE && other->atomicity == ATOMICITY_ATOMIC &&
                             !other->is_compare_exchange;
    if (is_against_atomic && evidence->kind == ACCESS_READ &&
        evidence->atomicity == ATOMICITY_UNKNOWN &&
        go_read_is_plain(&decoded->found.instruction, access->via, access->source_line))
        evidence->atomicity = ATOMICITY_PLAIN;
}
