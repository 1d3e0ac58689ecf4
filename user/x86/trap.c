#include "x86/trap.h"

#include "base/util.h"
#include "x86/listing.h"

/* Fast strings deliver a trap only after a run of iterations. */
#define STRING_TRAP_LAG (1 << 20)

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static bool explain_string(const struct trap *trap, struct trapped_access *access)
{
    uint32_t moved = access->instruction.changed;
    uint64_t from_source = UINT64_MAX, from_destination = UINT64_MAX;
    if (moved & REGISTER_BIT(RW_SI))
        from_source = distance(trap->registers[RW_SI], trap->watched);
    if (moved & REGISTER_BIT(RW_DI))
        from_destination = distance(trap->registers[RW_DI], trap->watched);

    /* The pointer that went over the watched bytes is now past them. */
    bool source_passed = trap->registers[RW_SI] > trap->watched && from_source != UINT64_MAX;
    bool destination_passed = trap->registers[RW_DI] > trap->watched;
    access->is_write = access->instruction.writes && destination_passed &&
                       (!source_passed || from_destination < from_source);
    return MIN(from_source, from_destination) < STRING_TRAP_LAG;
}

static bool explain(const struct trap *trap, struct trapped_access *access)
{
    const struct instruction *instruction = &access->instruction;
    const struct rw_extent *extent = &instruction->extent;
    access->is_write = instruction->writes;
    access->address = trap->watched;
    access->size = trap->watched_size;
    access->is_vague = true;

    if (instruction->string)
        return explain_string(trap, access);
    if ((!instruction->reads && !instruction->writes) || instruction->flow != FLOW_NEXT)
        return false;
    if (instruction->inexact || instruction->thread_local ||
        instruction->changed & (REGISTER_BIT(extent->base) | REGISTER_BIT(extent->index)))
        return true;

    __u64 registers[RW_REGISTERS];
    memcpy(registers, trap->registers, sizeof(registers));
    registers[RW_IP] = instruction->address;
    access->address = rw_extent_address(extent, registers);
    access->size = extent->size;
    access->is_vague = false;
    return ranges_overlap(access->address, access->size, trap->watched, trap->watched_size);
}

bool trap_explain(const struct trap *trap, struct trapped_access *access)
{
    uint64_t ip = trap->registers[RW_IP];
    struct listing code = {trap->function, trap->function_start, trap->function_size};
    if (ip - code.start >= code.size)
        return false;

    if (!trap->stepped && decode_ending_at(code.bytes, code.start, ip, &access->instruction) &&
        explain(trap, access))
        return true;
    /* A repeated string instruction that has more to do reports its own address. */
    return listing_decode(&code, ip, &access->instruction) &&
           (trap->stepped || access->instruction.string) && explain(trap, access);
}
