#include "x86/decode.h"

#include <Zydis/Zydis.h>

struct rw_extent extent_at_register(enum rw_register base, uint16_t size)
{
    return (struct rw_extent){.size = size, .base = base, .index = RW_ZERO};
}

/* RW_ZERO for anything but a general register or the program counter. */
static uint8_t register_number(ZydisRegister reg)
{
    static const uint8_t by_encoding[] = {RW_AX, RW_CX, RW_DX, RW_BX, RW_SP, RW_BP, RW_SI, RW_DI};
    if (reg == ZYDIS_REGISTER_RIP)
        return RW_IP;
    reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
        return RW_ZERO;
    unsigned encoding = reg - ZYDIS_REGISTER_RAX;
    return encoding < sizeof(by_encoding) ? by_encoding[encoding] : encoding;
}

static bool is_probeable_mnemonic(const ZydisDecodedInstruction *raw)
{
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        return raw->opcode != 0x8c; /* from a segment register */
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_ADC:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_SBB:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_NEG:
    case ZYDIS_MNEMONIC_NOT:
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_MOVUPD:
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVAPD:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_MOVSS:
    case ZYDIS_MNEMONIC_MOVSD:
    case ZYDIS_MNEMONIC_MOVLPS:
    case ZYDIS_MNEMONIC_MOVLPD:
    case ZYDIS_MNEMONIC_MOVHPS:
    case ZYDIS_MNEMONIC_MOVHPD:
        return true;
    case ZYDIS_MNEMONIC_MOVD:
    case ZYDIS_MNEMONIC_MOVQ:
        return raw->meta.isa_ext != ZYDIS_ISA_EXT_MMX;
    default:
        return raw->meta.category == ZYDIS_CATEGORY_SETCC;
    }
}

/* Zydis passes over the prefixes that mean nothing in 64-bit mode, but the kernel refuses them. */
static bool has_idle_segment_prefix(const ZydisDecodedInstruction *raw)
{
    for (int i = 0; i < raw->raw.prefix_count; i++) {
        uint8_t prefix = raw->raw.prefixes[i].value;
        if (prefix == 0x26 || prefix == 0x2e || prefix == 0x36 || prefix == 0x3e)
            return true;
    }
    return false;
}

static bool is_plainly_encoded(const ZydisDecodedInstruction *raw)
{
    ZyanU64 refused = ZYDIS_ATTRIB_HAS_LOCK | ZYDIS_ATTRIB_HAS_SEGMENT |
                      ZYDIS_ATTRIB_HAS_ADDRESSSIZE | ZYDIS_ATTRIB_HAS_XRELEASE;
    return raw->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && !(raw->attributes & refused) &&
           !has_idle_segment_prefix(raw);
}

/*
 * An allow-list, because a uprobe can change what an instruction does. Some kernels take a VEX
 * store's opcode for a jump and drop the store, and a string instruction traps once for each byte.
 */
static bool is_probeable(const ZydisDecodedInstruction *raw, const struct instruction *instruction)
{
    if (instruction_called_register(instruction) != RW_ZERO)
        return raw->raw.prefix_count == !!(raw->attributes & ZYDIS_ATTRIB_HAS_REX);
    if (instruction->flow == FLOW_CALL || instruction->flow == FLOW_JUMP)
        return raw->raw.prefix_count == 0 &&
               (instruction->target || instruction_goes_through_slot(instruction));
    return instruction->writes && !instruction->string &&
           raw->attributes & ZYDIS_ATTRIB_HAS_MODRM && is_plainly_encoded(raw) &&
           is_probeable_mnemonic(raw);
}

static bool is_steppable(const ZydisDecodedInstruction *raw)
{
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_MOV: /* not of a segment register */
        return raw->opcode != 0x8c && raw->opcode != 0x8e && is_plainly_encoded(raw);
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
        return is_plainly_encoded(raw);
    default:
        return false;
    }
}

static bool needs_neighbour(const ZydisDecodedInstruction *raw,
                            const struct instruction *instruction)
{
    bool is_vector = raw->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX ||
                     raw->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    /* A bit test's operand may lie anywhere, by the number of the bit. */
    bool is_atomic = instruction->locked && instruction->formula != FORMULA_COMPARE_EXCHANGE &&
                     raw->meta.category != ZYDIS_CATEGORY_BITBYTE;
    return instruction->writes && !instruction->inexact &&
           !(raw->attributes & (ZYDIS_ATTRIB_HAS_SEGMENT | ZYDIS_ATTRIB_HAS_ADDRESSSIZE)) &&
           (is_vector || is_atomic || instruction->string);
}

/* Compilers make an atomic access of 16 bytes with an aligned move. */
static bool is_never_atomic(const ZydisDecodedInstruction *raw, const struct rw_extent *extent)
{
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_MOVUPD:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_VMOVUPS:
    case ZYDIS_MNEMONIC_VMOVUPD:
    case ZYDIS_MNEMONIC_VMOVDQU:
        return true;
    default:
        return extent->size > 16 && raw->meta.category == ZYDIS_CATEGORY_DATAXFER;
    }
}

static bool has_only_size_prefixes(const ZydisDecodedInstruction *raw)
{
    for (int i = 0; i < raw->raw.prefix_count; i++) {
        uint8_t prefix = raw->raw.prefixes[i].value;
        if (prefix != 0x66 && (prefix & 0xf0) != 0x40)
            return false;
    }
    return true;
}

/* Of one whole field. A wider load is part of a copy, and Go's nil checks read nothing. */
static bool is_probeable_load(const ZydisDecodedInstruction *raw,
                              const struct instruction *instruction)
{
    bool is_listed = instruction->operation == OPERATION_MOVE ||
                     instruction->operation == OPERATION_COMPARE ||
                     raw->mnemonic == ZYDIS_MNEMONIC_ADD || raw->mnemonic == ZYDIS_MNEMONIC_SUB;
    return is_listed && instruction->reads && !instruction->writes && !instruction->nil_check &&
           raw->attributes & ZYDIS_ATTRIB_HAS_MODRM && raw->opcode != 0x8e &&
           is_plainly_encoded(raw) && has_only_size_prefixes(raw);
}

static bool is_inexact(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *memory)
{
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_MASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
    case ZYDIS_MNEMONIC_CLFLUSH:
    case ZYDIS_MNEMONIC_CLFLUSHOPT:
    case ZYDIS_MNEMONIC_CLWB:
        return true;
    default:
        return raw->avx.mask.reg > ZYDIS_REGISTER_K0 || memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB ||
               raw->meta.category == ZYDIS_CATEGORY_PREFETCH;
    }
}

/* Compilers fence with a locked `or $0` on the stack, whatever variable happens to be there. */
static bool is_fence(const ZydisDecodedInstruction *raw, const struct instruction *instruction)
{
    return instruction->locked && instruction->extent.base == RW_SP && raw->raw.imm[0].size &&
           !instruction->constant;
}

static enum flow flow_of(const ZydisDecodedInstruction *raw)
{
    switch (raw->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_RET:
        return FLOW_STOP;
    default:
        return raw->mnemonic == ZYDIS_MNEMONIC_UD2 || raw->mnemonic == ZYDIS_MNEMONIC_INT3 ||
                       raw->mnemonic == ZYDIS_MNEMONIC_HLT
                   ? FLOW_STOP
                   : FLOW_NEXT;
    }
}

static enum operation operation_of(const ZydisDecodedInstruction *raw)
{
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
        return OPERATION_MOVE;
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_TEST:
        return OPERATION_COMPARE;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
        return OPERATION_ARITHMETIC;
    default:
        return OPERATION_OTHER;
    }
}

static bool cannot_mask(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *operands)
{
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_CDQE:
    case ZYDIS_MNEMONIC_NEG:
        return true;
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_TEST:
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR:
        return operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ||
               (raw->mnemonic == ZYDIS_MNEMONIC_TEST &&
                operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                operands[0].reg.value == operands[1].reg.value);
    default:
        return operation_of(raw) != OPERATION_OTHER;
    }
}

static enum formula formula_of(const ZydisDecodedInstruction *raw,
                               const ZydisDecodedOperand *operands, int32_t *addend)
{
    const ZydisDecodedOperand *to = &operands[0], *from = &operands[1];
    bool with_itself = raw->operand_count > 1 && to->type == ZYDIS_OPERAND_TYPE_REGISTER &&
                       from->type == to->type && from->reg.value == to->reg.value;
    switch (raw->mnemonic) {
    case ZYDIS_MNEMONIC_XOR:
        return with_itself ? FORMULA_ZERO : FORMULA_OTHER;
    case ZYDIS_MNEMONIC_SBB:
        return with_itself ? FORMULA_BORROW : FORMULA_OTHER;
    case ZYDIS_MNEMONIC_LEA:
        *addend = (int32_t)from->mem.disp.value;
        return register_number(from->mem.base) < RW_IP && !from->mem.index ? FORMULA_SUM
                                                                           : FORMULA_OTHER;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (to->type != ZYDIS_OPERAND_TYPE_REGISTER || from->type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return FORMULA_OTHER;
        *addend =
            (int32_t)(raw->mnemonic == ZYDIS_MNEMONIC_ADD ? from->imm.value.u : -from->imm.value.u);
        return FORMULA_SUM;
    case ZYDIS_MNEMONIC_AND:
        return FORMULA_AND;
    case ZYDIS_MNEMONIC_OR:
        return FORMULA_OR;
    case ZYDIS_MNEMONIC_PUSH:
        return FORMULA_PUSH;
    case ZYDIS_MNEMONIC_POP:
        return FORMULA_POP;
    case ZYDIS_MNEMONIC_SYSCALL:
        return FORMULA_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_CMPXCHG:
    case ZYDIS_MNEMONIC_CMPXCHG8B:
    case ZYDIS_MNEMONIC_CMPXCHG16B:
        return FORMULA_COMPARE_EXCHANGE;
    case ZYDIS_MNEMONIC_STD:
        return FORMULA_BACKWARDS;
    default:
        return raw->meta.category == ZYDIS_CATEGORY_CMOV ? FORMULA_CHOICE : FORMULA_OTHER;
    }
}

static void note_memory(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *operand,
                        struct instruction *instruction)
{
    uint8_t base = register_number(operand->mem.base);
    int64_t displacement = operand->mem.disp.value + (base == RW_IP ? raw->length : 0);

    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
        instruction->inputs |=
            REGISTER_BIT(base) | REGISTER_BIT(register_number(operand->mem.index));
        instruction->inputs &= REGISTER_BIT(RW_IP) - 1;
        if (base == RW_IP)
            instruction->constant = instruction->address + displacement;
        else if (raw->operand_width == 64)
            instruction->copied = base;
        return;
    }
    bool is_push = operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && base == RW_SP;
    if (is_push || raw->mnemonic == ZYDIS_MNEMONIC_NOP)
        return;

    instruction->extent = extent_at_register(base, operand->size / 8);
    instruction->extent.index = register_number(operand->mem.index);
    instruction->extent.scale = operand->mem.scale;
    instruction->extent.displacement = (int32_t)displacement;
    instruction->reads |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    instruction->writes |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    instruction->locked =
        raw->attributes & ZYDIS_ATTRIB_HAS_LOCK || raw->mnemonic == ZYDIS_MNEMONIC_XCHG;
    instruction->thread_local =
        operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS;
    instruction->inexact = is_inexact(raw, operand);
}

static void note_register(const ZydisDecodedInstruction *raw, const ZydisDecodedOperand *operand,
                          struct instruction *instruction)
{
    uint8_t number = register_number(operand->reg.value);
    if (operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH)
        instruction->operation = OPERATION_OTHER;
    if (ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_FLAGS)
        instruction->changes_flags |= (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    if (number >= RW_IP)
        return;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
        instruction->inputs |= REGISTER_BIT(number);
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        instruction->changed |= REGISTER_BIT(number);
    else if (raw->mnemonic == ZYDIS_MNEMONIC_MOV && operand->size == 64)
        instruction->copied = number;
    else if (raw->mnemonic == ZYDIS_MNEMONIC_TEST && operand->reg.value == ZYDIS_REGISTER_AL)
        instruction->nil_check = instruction->reads;
}

bool decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *instruction)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction raw;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &raw, operands)))
        return false;

    *instruction = (struct instruction){
        .address = address,
        .extent = extent_at_register(RW_ZERO, 0),
        .operation = operation_of(&raw),
        .cannot_mask = cannot_mask(&raw, operands),
        .width = raw.operand_width / 8,
        .length = raw.length,
        .flow = flow_of(&raw),
        .copied = RW_ZERO,
        .string = raw.meta.category == ZYDIS_CATEGORY_STRINGOP,
        .privileged =
            (raw.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED && raw.mnemonic != ZYDIS_MNEMONIC_HLT) ||
            raw.meta.category == ZYDIS_CATEGORY_IO ||
            raw.meta.category == ZYDIS_CATEGORY_IOSTRINGOP,
    };
    for (const ZydisDecodedOperand *operand = operands; operand < operands + raw.operand_count;
         operand++) {
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            note_memory(&raw, operand, instruction);
        else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            note_register(&raw, operand, instruction);
        else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
            instruction->target = instruction_end(instruction) + operand->imm.value.u;
        else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            instruction->constant = operand->imm.value.u;
    }
    instruction->formula = formula_of(&raw, operands, &instruction->addend);
    instruction->inexact |= is_fence(&raw, instruction);
    instruction->never_atomic = is_never_atomic(&raw, &instruction->extent);
    instruction->needs_neighbour = needs_neighbour(&raw, instruction);
    instruction->steppable = is_steppable(&raw);
    instruction->probeable = is_probeable(&raw, instruction);
    instruction->probeable_load = is_probeable_load(&raw, instruction);
    return true;
}
