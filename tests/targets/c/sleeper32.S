/* A 32-bit process, with no libc: prints "ready" and sleeps until SIGTERM or for half an hour. */
#define SYS_EXIT 1
#define SYS_WRITE 4
#define SYS_SIGNAL 48
#define SYS_NANOSLEEP 162
#define SIGTERM 15

.macro system_call number, first, second=$0, third=$0
    mov $\number, %eax
    mov \first, %ebx
    mov \second, %ecx
    mov \third, %edx
    int $0x80
.endm

    .text
    .globl _start
_start:
    system_call SYS_SIGNAL, $(SIGTERM), $quit
    system_call SYS_WRITE, $1, $ready, $6
    system_call SYS_NANOSLEEP, $lifetime
quit:
    system_call SYS_EXIT, $0

    .section .rodata
ready:
    .ascii "ready\n"
lifetime:
    .long 1800, 0

    .section .note.GNU-stack, "", @progbits
