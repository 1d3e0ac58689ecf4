/*
 * bool percpu_increment(struct rseq *area, long *counters): adds 1 to this CPU's counter in a
 * restartable sequence, or returns false if the kernel aborted it.
 *
 * As in librseq, the descriptor is in __rseq_cs and the abort handler is elsewhere. With UNDECLARED
 * there is no such section, and the handler, with its signature, is inside the function. With
 * UNMARKED there is neither: only the descriptor itself gives the sequence away.
 */
#include "function.inc"

#define AREA_CPU_ID 4
#define AREA_RSEQ_CS 8

.macro abort_handler
    .byte 0x0f, 0xb9, 0x3d /* makes the signature the operand of a ud1 */
    .long 0x53053053
.Labort:
    xor %eax, %eax
    ret
.endm

#if defined(UNDECLARED) || defined(UNMARKED)
    .section .data.rel.ro, "aw"
#else
    .section __rseq_cs, "aw"
#endif
    .p2align 5
.Ldescriptor:
    .long 0, 0 /* version, flags */
    .quad .Lstart, .Lcommitted - .Lstart, .Labort

function percpu_increment
    lea .Ldescriptor(%rip), %rax
    mov %rax, AREA_RSEQ_CS(%rdi)
.Lstart:
    mov AREA_CPU_ID(%rdi), %ecx
    mov (%rsi,%rcx,8), %rax
    inc %rax
    mov %rax, (%rsi,%rcx,8)
.Lcommitted:
    mov $1, %eax
    ret
#ifdef UNDECLARED
    abort_handler
#endif
end_function percpu_increment

#ifndef UNDECLARED
    .section __rseq_failure, "ax"
    abort_handler
#endif
