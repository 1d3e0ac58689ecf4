/*
 * Every legacy form of store, each in a function of its own: form_OPERATION_SOURCE_ADDRESSING.
 *
 *     bool form(uint64_t value, uint64_t other);
 *
 * A form runs its instruction twice from the same state: on forms_cell, and on a copy on the stack,
 * where no probe goes. It returns whether memory, flags and registers came out the same.
 */
#include "function.inc"

    .bss
    .p2align 4
    .globl forms_cell
    .type forms_cell, @object
forms_cell:
    .zero 16
    .size forms_cell, 16

    .section .data.rel.ro, "aw"
    .p2align 3
    .globl forms
forms:

/* The flags come from comparing the arguments. Every source register holds `value`. */
.macro set_state
    mov 16(%rsp), %rdx
    mov %rdx, %rcx
    mov %rdx, %rsi
    mov %rdx, %r11
    movdqa 16(%rsp), %xmm0
    movdqa %xmm0, %xmm6
    movdqa %xmm0, %xmm9
    lea forms_cell(%rip), %rdi
    lea -8(%rdi), %r9
    mov $3, %r10d
    cmp 24(%rsp), %rdx
.endm

/* Folds into %rax the flags, and the registers that a kernel borrows to step a RIP-relative store. */
.macro get_state
    mov $0, %eax
    lahf
    seto %al
    add %rsi, %rax
    add %rdi, %rax
    add %rbx, %rax
.endm

.macro list_form name
    .section .rodata
.Lname_\name:
    .asciz "\name"
    .section .data.rel.ro
    .quad .Lname_\name, form_\name
.endm

.macro form name, instruction, destination
    list_form \name
function form_\name
    sub $40, %rsp
    .cfi_adjust_cfa_offset 40
    mov %rdi, 16(%rsp)
    mov %rsi, 24(%rsp)
    movdqa forms_cell(%rip), %xmm1
    movdqa %xmm1, (%rsp)

    set_state
    \instruction (%rsp)
    get_state
    mov %rax, %r8

    set_state
    \instruction \destination
    get_state

    sub %r8, %rax
    movdqa forms_cell(%rip), %xmm1
    pcmpeqb (%rsp), %xmm1
    pmovmskb %xmm1, %edx
    xor $0xffff, %edx
    or %rdx, %rax
    sete %al
    add $40, %rsp
    .cfi_adjust_cfa_offset -40
    ret
end_function form_\name
.endm

/* One form for each way to address the cell. The indexed one needs REX for all of its registers. */
.macro addressed name, base, index, rip
    form \name\()_base, "\base", "(%rdi)"
    form \name\()_index, "\index", "-16(%r9,%r10,8)"
    form \name\()_rip, "\rip", "forms_cell(%rip)"
.endm

.macro addressed_alike name, instruction
    addressed \name, "\instruction", "\instruction", "\instruction"
.endm

.macro in_every_width op, suffix, source
    addressed_alike \op\()b\suffix, "\op\()b \source"
    addressed_alike \op\()w\suffix, "\op\()w \source"
    addressed_alike \op\()l\suffix, "\op\()l \source"
    addressed_alike \op\()q\suffix, "\op\()q \source"
.endm

.irp op, mov, add, sub, and, or, xor, adc, sbb
    addressed \op\()b_reg, "\op\()b %dl,", "\op\()b %r11b,", "\op\()b %sil,"
    addressed \op\()w_reg, "\op\()w %dx,", "\op\()w %r11w,", "\op\()w %si,"
    addressed \op\()l_reg, "\op\()l %edx,", "\op\()l %r11d,", "\op\()l %esi,"
    addressed \op\()q_reg, "\op\()q %rdx,", "\op\()q %r11,", "\op\()q %rsi,"
    addressed_alike \op\()w_imm16, "\op\()w $0x1234,"
    addressed_alike \op\()l_imm32, "\op\()l $0x12345678,"
    addressed_alike \op\()q_imm32, "\op\()q $-0x12345678,"
    in_every_width \op, _imm8, "$-3,"
.endr

.irp op, inc, dec, neg, not
    in_every_width \op
.endr

.irp op, shl, shr, sar
    in_every_width \op, _one
    in_every_width \op, _imm8, "$3,"
    in_every_width \op, _cl, "%cl,"
.endr

.irp condition, o, no, b, ae, e, ne, be, a, s, ns, p, np, l, ge, le, g
    addressed_alike set\condition, "set\condition"
.endr

.irp op, movups, movaps, movupd, movapd, movdqu, movdqa, movq, movd, movss, movsd, movlps, movhps, movlpd, movhpd
    addressed \op\()_xmm, "\op %xmm0,", "\op %xmm9,", "\op %xmm6,"
.endr
addressed movq_wide_movd, "rex64 movd %xmm0,", "rex64 movd %xmm9,", "rex64 movd %xmm6,"

/* A call or a jump to a copying routine is probed as its caller's store. It must arrive. */
.macro branch_form name, instruction
    list_form \name
function form_\name
    lea forms_cell(%rip), %rdi
    mov $8, %edx
    xor %eax, %eax
    \instruction mempcpy
    ret
end_function form_\name
.endm

branch_form call, call
branch_form jmp_rel32, "{disp32} jmp"
branch_form jmp_rel8, jmp

/* The same through the GOT. A kernel borrows %rsi to run these, and the copy shows if it is lost. */
.macro slot_form name, callee
    list_form \name
function form_\name
    lea forms_cell(%rip), %rdi
    lea 8(%rdi), %rsi
    mov $8, %edx
    call \callee
    mov (%rax), %rdx
    cmp 8(%rax), %rdx
    sete %al
    ret
end_function form_\name
.endm

slot_form call_slot, *memmove@GOTPCREL(%rip)
slot_form jmp_slot, form_jumping_through_slot

function form_jumping_through_slot
    jmp *memmove@GOTPCREL(%rip)
end_function form_jumping_through_slot

/* Local, and such a routine in name only. */
    .type mempcpy, @function
mempcpy:
    .cfi_startproc
    mov $1, %eax
    ret
end_function mempcpy

    .section .data.rel.ro
    .quad 0, 0

/* What follows must never be probed. */

/* (void *to, const void *from): some kernels take this opcode for a jump, and drop the store. */
function only_vex_store
    vmovdqu (%rsi), %xmm0
    vmovdqu %xmm0, (%rdi)
    ret
end_function only_vex_store

/* (void *to, int byte, size_t size): a probe would trap once for each byte. */
function only_rep_stosb
    xchg %esi, %eax
    xchg %rdx, %rcx
    rep stosb
    ret
end_function only_rep_stosb

/* (uint64_t *to, uint64_t amount) */
function only_locked_add
    lock add %rsi, (%rdi)
    ret
end_function only_locked_add

/* Returns a constant that sits among its instructions, and reads as two stores and two returns. */
function data_in_text
    mov 1f(%rip), %rax
    jmp 2f
1:  .quad 0xc3378948c3078948
2:  ret
end_function data_in_text
