/* A module whose text lies between BoringSSL's FIPS symbols, and a copy of what it should be. */
#include "function.inc"

/* (uint64_t state[2], uint64_t input) */
.macro absorb
    add %rsi, (%rdi)
    mov (%rdi), %rax
    xor %rax, 8(%rdi)
    ret
.endm

    .text
    .p2align 4
    .globl BORINGSSL_bcm_text_start, BORINGSSL_bcm_text_end, pristine_text
BORINGSSL_bcm_text_start:
function bcm_absorb
    absorb
end_function bcm_absorb
BORINGSSL_bcm_text_end:

    .section .rodata
pristine_text:
    absorb
