#include "analysis/access_shape.h"

#include "program/store.h"
#include "x86/dataflow.h"

#define MAX_FLAG_VALUE 3

/* The scan has found which of Go's stores begin a string, a slice or an interface. */
static bool is_word_of_value(const struct decoded_access *decoded)
{
    const struct module *module = decoded->module;
    if (!module->code.function_count)
        return false;
    const struct code_function *function =
        &module->code.functions[decoded->function - module->functions];
    for (uint32_t i = 0; i < function->site_count; i++)
        if (store_address(function->sites[i].store) == decoded->found.instruction.address)
            return function->sites[i].never_park;
    return false;
}

static void note_stored_value(const struct decoded_access *decoded, struct evidence *evidence)
{
    const struct instruction *store = &decoded->found.instruction;
    const struct rw_snapshot *snapshot = decoded->snapshot;
    if (store->operation != OPERATION_MOVE)
        return;
    uint64_t value =
        store->inputs ? snapshot->registers[__builtin_ctz(store->inputs)] : store->constant;
    uint64_t mask = UINT64_MAX >> (64 - 8 * store->width);
    evidence->stores_small_constant = !store->inputs && value <= MAX_FLAG_VALUE;
    evidence->stores_same_value = decoded->found.address == snapshot->address &&
                                  store->width <= snapshot->size &&
                                  ((value ^ snapshot->value) & mask) == 0;
}

void access_note_shape(const struct decoded_access *decoded, const struct access *access,
                       struct evidence *evidence)
{
    const struct instruction *instruction = &decoded->found.instruction;
    bool is_wide = access->size > sizeof(uint64_t);
    if (library_call_frees(decoded->call))
        return;
    if (decoded->found.is_write) {
        evidence->is_multi_word = is_wide || is_word_of_value(decoded);
        evidence->updates = !access->via && dataflow_is_update(&decoded->code, instruction);
        note_stored_value(decoded, evidence);
    } else if (access->via) {
        evidence->is_multi_word = is_wide;
    } else {
        struct load_uses uses = dataflow_uses(&decoded->code, instruction);
        evidence->updates = uses.updated_at != 0;
        evidence->only_tests = uses.tested;
    }
}
