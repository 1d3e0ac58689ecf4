#include "analysis/naming_flow.h"

#include "base/util.h"

#define MAX_VISITS 512

#define NATIVE_PRESERVED                                                                      \
    (REGISTER_BIT(RW_BX) | REGISTER_BIT(RW_BP) | REGISTER_BIT(RW_SP) | REGISTER_BIT(RW_R12) | \
     REGISTER_BIT(RW_R13) | REGISTER_BIT(RW_R14) | REGISTER_BIT(RW_R15))

enum {
    REX_W = 0x48,
    OPCODE_STORE = 0x89,
    OPCODE_LOAD = 0x8b,
    OPCODE_LEA = 0x8d,
};

static void note_call(const struct image *image, bool is_go, struct instruction *call)
{
    const struct function *callee = is_go ? image_function_at(image, call->target) : NULL;
    const char *name = callee && callee->name ? callee->name : "";
    if (!is_go)
        call->changed |= ~NATIVE_PRESERVED;
    else if (starts_with(name, "runtime.gcWriteBarrier"))
        call->changed |= REGISTER_BIT(RW_R11);
    else if (starts_with(name, "runtime.panic"))
        call->flow = FLOW_STOP;
    else
        call->changed = UINT32_MAX;
}

struct body body_of(const struct image *image, const struct function *function)
{
    struct body body = {.code = code_of(image, function)};
    if (body.code.size > BODY_MAX_BYTES)
        return body;
    listing_for_each (instruction, &body.code) {
        if (instruction.flow == FLOW_CALL)
            note_call(image, function->is_go, &instruction);
        vec_push(&body.instructions, instruction);
    }
    if (body.instructions.count && !listing_ends_with(&body.code, vec_last(&body.instructions)))
        vec_free(&body.instructions);
    return body;
}

static const uint8_t *bytes_of(const struct body *body, const struct instruction *instruction)
{
    return body->code.bytes + (instruction->address - body->code.start);
}

static bool is_padding(const struct body *body, const struct instruction *instruction)
{
    const uint8_t *byte = bytes_of(body, instruction), *last = byte + instruction->length - 1;
    while (byte < last && (*byte == 0x66 || *byte == 0x2e))
        byte++;
    return *byte == 0x90 || (byte < last && byte[0] == 0x0f && byte[1] == 0x1f);
}

/* A jump through a table or a register may lead anywhere. */
static bool may_lead_to(const struct instruction *from, uint64_t address)
{
    bool jumps = from->flow == FLOW_JUMP || from->flow == FLOW_BRANCH;
    if (jumps && (from->target == address || (!from->target && from->extent.base != RW_IP)))
        return true;
    return instruction_end(from) == address && from->flow != FLOW_JUMP && from->flow != FLOW_STOP;
}

static struct definition describe(const struct body *body, const struct instruction *setter)
{
    struct definition definition = {
        .kind = DEFINED_OTHERWISE, .start = setter->address, .end = instruction_end(setter)};
    uint8_t bytes[16] = {0};
    memcpy(bytes, bytes_of(body, setter), setter->length);
    uint8_t opcode = bytes[1];
    if ((bytes[0] & 0xf8) != REX_W ||
        (opcode != OPCODE_STORE && opcode != OPCODE_LOAD && opcode != OPCODE_LEA))
        return definition;

    /* A LEA has the operands of a load, and only a load's are decoded. */
    struct instruction move = *setter;
    bytes[1] = OPCODE_LOAD;
    if (opcode == OPCODE_LEA && !decode(bytes, setter->length, setter->address, &move))
        return definition;
    definition.source = move.reads ? move.extent : extent_at_register(move.copied, 0);
    if (definition.source.index == RW_ZERO)
        definition.kind = setter->reads ? DEFINED_BY_LOAD : DEFINED_AS_SUM;
    return definition;
}

/* A search backwards, through the instructions that leave the register alone. */
struct search {
    const struct body *body;
    uint32_t register_bit;
    const struct instruction *visited[MAX_VISITS];
    size_t visited_count;
    const struct instruction *setter;
};

static bool visit(struct search *search, const struct instruction *instruction)
{
    for (size_t i = 0; i < search->visited_count; i++)
        if (search->visited[i] == instruction)
            return true;
    if (search->visited_count == MAX_VISITS)
        return false;
    search->visited[search->visited_count++] = instruction;
    return true;
}

/* False if the search has failed. Code that nothing here leads to is entered from elsewhere. */
static bool visit_predecessors(struct search *search, const struct instruction *instruction)
{
    bool has_any = false;
    vec_for_each (from, &search->body->instructions) {
        if (!may_lead_to(from, instruction->address))
            continue;
        has_any = true;
        if (!(from->changed & search->register_bit)) {
            if (!visit(search, from))
                return false;
        } else if (search->setter && search->setter != from) {
            return false;
        } else {
            search->setter = from;
        }
    }
    return has_any || is_padding(search->body, instruction);
}

struct definition body_definition(const struct body *body, uint64_t address, unsigned number)
{
    const struct definition unknown = {.kind = DEFINED_UNKNOWN};
    struct search search = {.body = body, .register_bit = REGISTER_BIT(number)};
    vec_for_each (instruction, &body->instructions)
        if (instruction->address == address)
            visit(&search, instruction);

    uint64_t entry = body->code.start;
    bool reaches_entry = false;
    for (size_t i = 0; i < search.visited_count; i++) {
        if (search.visited[i]->address == entry)
            reaches_entry = true;
        else if (!visit_predecessors(&search, search.visited[i]))
            return unknown;
    }
    if (reaches_entry == (search.setter != NULL))
        return unknown;
    if (reaches_entry)
        return (struct definition){.kind = DEFINED_BY_CALLER, .start = entry, .end = entry};
    return describe(body, search.setter);
}
