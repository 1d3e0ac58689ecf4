/* A function in assembly, with the symbol, size and unwind entry that a compiler would give it. */
.macro function name
    .text
    .p2align 4
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end_function name
    .cfi_endproc
    .size \name, . - \name
.endm

    .section .note.GNU-stack, "", @progbits
