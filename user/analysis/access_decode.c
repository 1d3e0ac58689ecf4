#include "analysis/access_decode.h"

#include <string.h>

#include "analysis/access_judge.h"
#include "analysis/access_shape.h"
#include "analysis/global_key.h"
#include "analysis/in_library.h"
#include "analysis/naming.h"
#include "analysis/race_keys.h"
#include "analysis/rejudge.h"
#include "analysis/stacks.h"
#include "analysis/stripped.h"
#include "analysis/triage.h"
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

/* Both sides' work in progress. */
struct sides {
    struct decoded_access decoded[2];
    struct evidence evidence[2];
    struct native_access natives[2];
    struct key_clues clues[2];
};

static struct description name_access(const struct decoded_access *decoded, struct access *access)
{
    const struct rw_snapshot *snapshot = decoded->snapshot;
    char thread_name[sizeof snapshot->thread_name + 1] = "";
    memcpy(thread_name, snapshot->thread_name, sizeof snapshot->thread_name);
    access->thread_name = *thread_name ? intern(thread_name) : NULL;
    if (access->stack.count)
        access->source_line =
            naming_source_line(decoded->modules, decoded->process, access->stack.items);
    struct description variable =
        naming_variable(decoded->modules, decoded->module, snapshot, &decoded->found);
    access->variable = variable.name;
    return variable;
}

static void describe(struct sides *sides, int side, struct access *access)
{
    const struct decoded_access *decoded = &sides->decoded[side];
    struct evidence *evidence = &sides->evidence[side];
    struct key_clues *clues = &sides->clues[side];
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

    access_judge(decoded, access, evidence, &sides->natives[side]);
    access->kind = evidence->kind;
    if (evidence->origin != ORIGIN_RUNTIME)
        clues->library_function = in_library_drop_frames(decoded, access);
    if (evidence->origin == ORIGIN_SOURCE || evidence->origin == ORIGIN_MAYBE_MADE_UP) {
        access_note_shape(decoded, access, evidence);
        clues->variable = sides->natives[side].variable = name_access(decoded, access);
    }
}

/* A call that changes a library's object has most often read it first. */
static bool is_in_writing_call(const struct decoded_access *decoded, const struct access *access)
{
    const struct library_call *call =
        decoded->function->is_go && access->via ? go_call_named(access->via) : NULL;
    return call && call->is_per_caller;
}

/* What only an overlap that is reported needs. */
static void complete(struct sides *sides, struct overlap *overlap)
{
    for (int side = 0; side < 2; side++) {
        const struct decoded_access *decoded = &sides->decoded[side];
        struct access *access = &overlap->accesses[side];
        stripped_describe(decoded, access);
        access->is_volatile = sides->natives[side].is_volatile;
        sides->clues[side].will_write =
            sides->evidence[side].updates || is_in_writing_call(decoded, access);
        sides->clues[side].global = access->via ? 0 : global_key_of(decoded);
    }
    overlap->keys = race_keys_of(overlap->accesses, sides->clues);
    overlap->pending = rejudge_prepare(sides->natives, sides->evidence);
}

struct overlap overlap_decode(const module_vec *modules, const struct process *process,
                              const struct rw_snapshot *holder, const struct rw_snapshot *partner)
{
    struct overlap overlap = {.held_ns = (int64_t)partner->held_ns};
    struct sides sides = {0};
    struct decoded_access *decoded = sides.decoded;
    struct evidence *evidence = sides.evidence;
    bool is_known[2];
    for (int side = 0; side < 2; side++) {
        const struct rw_snapshot *snapshot = side ? holder : partner;
        decoded[side] =
            (struct decoded_access){.modules = modules, .process = process, .snapshot = snapshot};
        overlap.accesses[side] =
            (struct access){.thread = snapshot->tid, .goroutine = snapshot->goid};
        is_known[side] = identify(&decoded[side]);
    }
    for (int side = 0; side < 2; side++) {
        note_written(&decoded[side], &decoded[!side].found);
        decoded[side].other_call = decoded[!side].call;
        if (is_known[side])
            describe(&sides, side, &overlap.accesses[side]);
    }
    native_judge(sides.natives, evidence);
    for (int side = 0; side < 2; side++) {
        if (is_known[side] && decoded[side].function->is_go)
            access_judge_go_read(&decoded[side], &overlap.accesses[side], &evidence[!side],
                                 &evidence[side]);
    }
    evidence[0].may_be_first = partner->armed_first;
    evidence[1].may_be_first = partner->holder_past;
    overlap.judgement = judge(&evidence[0], &evidence[1]);
    overlap.kind = triage(&evidence[1], &evidence[0]);
    if (!overlap.judgement.dropped)
        complete(&sides, &overlap);
    return overlap;
}
