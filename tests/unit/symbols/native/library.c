/* One of everything that an image is asked about. */
#include <stdlib.h>
#include <unistd.h>

volatile long counter;
__thread int per_thread;

static inline __attribute__((always_inline)) void inner(void)
{
    counter = 1;
}

static inline __attribute__((always_inline)) void middle(void)
{
    inner();
}

void outer(void)
{
    middle();
}

void __outer_alias(void) __attribute__((alias("outer")));

long imports(void)
{
    return getpid() + random() + per_thread;
}

__asm__(".text\n"
        /* A trampoline, whose unwinding entry starts inside the instruction before it. */
        "nopl 0(%rax)\n"
        ".byte 0x66\n"
        ".cfi_startproc\n.cfi_signal_frame\n"
        ".byte 0x90\n"
        "trampoline: nop; ret\n"
        ".cfi_endproc\n"
        ".type trampoline, @function; .size trampoline, 2\n"

        /* Two symbols that cannot both be right. */
        "left: nop\n"
        "right: nop; nop; ret\n"
        ".type left, @function; .size left, 2\n"
        ".type right, @function; .size right, 3\n"

        "restartable: nop\n"
        "1: nop; nop\n"
        "2: ret\n"
        ".type restartable, @function; .size restartable, 4\n"
        ".section __rseq_cs, \"aw\"\n.balign 32\n"
        ".long 0, 0\n.quad 1b, 2b - 1b, 2b\n"

        ".section .rodata\n"
        "constant: .quad 0\n"
        ".type constant, @function; .size constant, 8\n"
        ".text\n");

int main(void)
{
    outer();
    return imports() == 0;
}
