#include "analysis/access_decode.h"

#include <string.h>

#include "analysis/access_judge.h"
#include "analysis/access_shape.h"
#include "analysis/naming.h"
#include "analysis/stacks.h"
#include "analysis/stripped.h"
#include "base/intern.h"
#include "base/util.h"
#include "runtime/code.h"
#include "runtime/native.h"

static bool identify(struct decoded_access *decoded)
{
    const struct rw_snapshot *snapshot = decoded->snapshot;
    uint64_t ip = snapshot->registers[RW_IP];
    decoded->module = modules_at(decoded->modules, ip);
    decoded->function = module_function_at(decoded->module, ip);
    if (!decoded->function)
        return false;
    decoded->code = code_of(decoded->module->image, decoded->function);
    decoded->code.start += decoded->module->bias;
    struct trap trap = {
        .function = decoded->code.bytes,
        .function_start = decoded->code.start,
        .function_size = decoded->code.size,
        .registers = snapshot->registers,
        .stepped = snapshot->position == RW_STEPPED,
        .watched = snapshot->address,
        .watched_size = snapshot->size,
    };
    if (snapshot->position != RW_BEFORE)
        return trap_explain(&trap, &decoded->found);

    struct trapped_access *found = &decoded->found;
    *found = (struct trapped_access){.address = snapshot->address, .size = snapshot->size};
    if (!listing_decode(&decoded->code, ip, &found->instruction))
        return false;
    uint8_t callee = instruction_called_register(&found->instruction);
    if (callee != RW_ZERO)
        found->instruction.target = snapshot->registers[callee];
    decoded->call = library_call_at(decoded->module->image, decoded->function, &found->instruction,
                                    decoded->module->bias);
    const struct rival *rival = decoded->call ? decoded->call->rival : NULL;
    found->is_write = !found->instruction.probeable_load && !(rival && rival->kind == ACCESS_WRITE);
    return true;
}

/* A watchpoint is on bytes that the holder writes. A probed load has only its partner to go by. */
static void note_written(struct decoded_access *decoded, const struct trapped_access *other)
{
    if (decoded->snapshot->position != RW_BEFORE) {
        decoded->written = decoded->snapshot->address;
        decoded->written_size = decoded->snapshot->size;
    } else if (other->is_vague) {
        decoded->written = decoded->found.address;
        decoded->written_size = 1; /* which one is not known, so this suits only a load of one */
    } else {
        decoded->written = other->address;
        decoded->written_size = other->size;
    }
}

static const char *helper_called(const struct decoded_access *decoded)
{
    if (decoded->call && decoded->call->operation)
        return decoded->call->operation;
    const struct module *module = decoded->module;
    const struct instruction *call = &decoded->found.instruction;
    const struct function *callee = module_function_at(module, call->target);
    return callee ? callee->name : native_callee_of(module->image, call, module->bias);
}

static void name_access(const struct decoded_access *decoded, const struct rw_snapshot *snapshot,
                        struct access *access)
{
    char thread_name[sizeof snapshot->thread_name + 1] = "";
    memcpy(thread_name, snapshot->thread_name, sizeof snapshot->thread_name);
    access->thread_name = *thread_name ? intern(thread_name) : NULL;
    access->variable =
        naming_variable(decoded->modules, decoded->module, snapshot, &decoded->found);
    if (access->stack.count)
        access->source_line =
            naming_source_line(decoded->modules, decoded->process, access->stack.items);
}

static void describe(const struct decoded_access *decoded, struct access *access,
                     struct evidence *evidence)
{
    const struct rw_snapshot *snapshot = decoded->snapshot;
    const struct instruction *instruction = &decoded->found.instruction;
    evidence->kind = decoded->found.is_write ? ACCESS_WRITE : ACCESS_READ;
    access->address = decoded->found.address;
    access->size = MIN(decoded->found.size, UINT32_MAX);
    stack_unwind(decoded->modules, snapshot, instruction->address, &access->stack);
    if (snapshot->gopc && snapshot->goid != 1)
        stack_append(decoded->modules, snapshot->gopc, true, &access->created_at);
    if (instruction->flow != FLOW_NEXT && snapshot->position == RW_BEFORE)
        access->via = intern(helper_called(decoded));

    access_judge(decoded, access, evidence);
    access->kind = evidence->kind;
    if (evidence->origin == ORIGIN_SOURCE || evidence->origin == ORIGIN_MAYBE_MADE_UP) {
        access_note_shape(decoded, access, evidence);
        name_access(decoded, snapshot, access);
        stripped_describe(decoded, access);
    }
}

static bool is_atomic_write(const struct decoded_access *decoded, const struct evidence *evidence)
{
    return evidence->kind == ACCESS_WRITE && evidence->atomicity == ATOMICITY_ATOMIC &&
           decoded->found.instruction.formula != FORMULA_COMPARE_EXCHANGE;
}

void accesses_decode(const module_vec *modules, const struct process *process,
                     const struct rw_snapshot *const snapshots[2], struct access accesses[2],
                     struct evidence evidence[2])
{
    struct decoded_access decoded[2];
    bool is_known[2];
    for (int side = 0; side < 2; side++) {
        const struct rw_snapshot *snapshot = snapshots[side];
        decoded[side] =
            (struct decoded_access){.modules = modules, .process = process, .snapshot = snapshot};
        accesses[side] = (struct access){.thread = snapshot->tid, .goroutine = snapshot->goid};
        evidence[side] = (struct evidence){.origin = ORIGIN_UNKNOWN};
        is_known[side] = identify(&decoded[side]);
    }
    for (int side = 0; side < 2; side++) {
        note_written(&decoded[side], &decoded[!side].found);
        decoded[side].other_call = decoded[!side].call;
        if (is_known[side])
            describe(&decoded[side], &accesses[side], &evidence[side]);
    }
    for (int side = 0; side < 2; side++) {
        if (is_known[side] && is_atomic_write(&decoded[!side], &evidence[!side]))
            access_judge_against_atomic(&decoded[side], &accesses[side], &evidence[side]);
    }
}
