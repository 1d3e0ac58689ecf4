#include "analysis/access_judge.h"

#include "analysis/in_library.h"
#include "analysis/naming.h"
#include "analysis/stacks.h"
#include "base/util.h"
#include "runtime/native.h"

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
        &answers[(query->instruction + query->data + query->caller + !!query->variable) %
                 ARRAY_SIZE(answers)];
    if (answer->module_serial != decoded->module->serial ||
        answer->query.instruction != query->instruction || answer->query.data != query->data ||
        answer->query.caller != query->caller || answer->query.is_write != query->is_write ||
        answer->query.variable != query->variable)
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
    const struct instruction *load = &decoded->found.instruction;
    const struct module *module = decoded->module;
    return reads_only_written_bytes(decoded) &&
           (native_load_is_needed(module->image, module->bias, &decoded->code, load) ||
            (library_call_frees(decoded->other_call) &&
             native_load_needs_live_object(decoded->function->name, &decoded->code, load)));
}

static void judge_native_runtime(const struct decoded_access *decoded, struct access *access,
                                 struct evidence *evidence)
{
    evidence->origin = in_library_judge_native(decoded, access);
    if (evidence->origin == ORIGIN_MAYBE_MADE_UP && is_read_by_source(decoded))
        evidence->origin = ORIGIN_SOURCE;
    if (evidence->origin != ORIGIN_RUNTIME)
        evidence->atomicity = ATOMICITY_PLAIN;
}

static struct source_query query_about(const struct decoded_access *decoded,
                                       const struct access *access)
{
    const struct instruction *instruction = &decoded->found.instruction;
    const struct module *module = decoded->module;
    uint64_t data = access->address - module->bias;
    size_t own = stack_function_end(&access->stack, 0);
    uint64_t caller =
        (own < access->stack.count ? access->stack.items[own].address : 0) - module->bias;
    return (struct source_query){
        .instruction = instruction->address - module->bias,
        .data = image_occupies(module->image, data) ? data : 0,
        .caller = image_occupies(module->image, caller) ? caller : 0,
        .is_write = decoded->found.is_write,
        .is_update = instruction->reads && instruction->writes,
        .open = open_source,
        .context = (void *)decoded->process,
    };
}

static void judge_native(const struct decoded_access *decoded, struct access *access,
                         struct evidence *evidence)
{
    const struct module *module = decoded->module;
    if (access->via) {
        evidence->origin = ORIGIN_SOURCE;
        evidence->atomicity = ATOMICITY_PLAIN;
        return;
    }
    struct source_query query = query_about(decoded, access);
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
    else if (module_is_native_runtime(decoded->module, decoded->function))
        judge_native_runtime(decoded, access, evidence);
    else
        judge_native(decoded, access, evidence);

    if (decoded->call)
        evidence->promise = decoded->call->promise;
    if (evidence->origin != ORIGIN_RUNTIME)
        in_library_drop_frames(decoded, access);
}

static void judge_native_read(const struct decoded_access *decoded, const struct access *access,
                              struct evidence *evidence)
{
    if (!access->variable || !reads_only_written_bytes(decoded))
        return;
    struct source_query query = query_about(decoded, access);
    query.variable = access->variable;
    struct source_finding finding = examine(decoded, &query);
    if (finding.atomicity != ATOMICITY_PLAIN)
        return;
    evidence->atomicity = ATOMICITY_PLAIN;
    if (finding.may_be_invented && evidence->origin == ORIGIN_SOURCE)
        evidence->origin = ORIGIN_MAYBE_MADE_UP;
}

void access_judge_against_atomic(const struct decoded_access *decoded, const struct access *access,
                                 struct evidence *evidence)
{
    if (evidence->kind != ACCESS_READ || evidence->atomicity != ATOMICITY_UNKNOWN)
        return;
    if (!decoded->function->is_go)
        judge_native_read(decoded, access, evidence);
    else if (go_read_is_plain(&decoded->found.instruction, access->via, access->source_line))
        evidence->atomicity = ATOMICITY_PLAIN;
}
