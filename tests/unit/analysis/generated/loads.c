/*
 * Runs the generated functions with every guard false, and prints the address of each instruction
 * that loads `hidden` all the same. C, and C++ too.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "numbered.h"

#define PAGE 4096
#define TRAP_FLAG 0x100

struct object {
    long open, hidden, no;
} __attribute__((aligned(PAGE)));

struct object global, *heap;
struct object other, *others = &other; /* whose `hidden` anyone may read */
long no, nos[64], result;

static long ignore(long value)
{
    return value;
}

long (*outside)(long) = ignore;

static inline long get(const struct object *object)
{
    return object->hidden;
}

// NOLINTBEGIN(bugprone-macro-parentheses): these are parts of declarations and expressions
#ifdef __cplusplus
#define PARAMETER struct object &reference
#define BEGIN                           \
    struct object *object = &reference; \
    long sum = 0
#define ARGUMENT *heap
#define REFERENCE &
#define AT
#define REFERENT value
#else
#define PARAMETER struct object *object
#define BEGIN long sum = 0
#define ARGUMENT heap
#define REFERENCE *
#define AT &
#define REFERENT (*value)
#endif
#define OBJECT (*object)

#define PASS(name)                                                                     \
    __attribute__((noinline)) static void name(long guard, const long REFERENCE value) \
    {                                                                                  \
        if (guard)                                                                     \
            outside(REFERENT);                                                         \
    }

typedef long step_function(PARAMETER, long x, long y);
static step_function *steps[1000];

#define STEP(name)                                               \
    step_function name;                                          \
    __attribute__((constructor)) static void NUMBERED(add)(void) \
    {                                                            \
        steps[NUMBER] = name;                                    \
    }                                                            \
    long name

// NOLINTEND(bugprone-macro-parentheses)

#if __has_include("functions.h")
#include "functions.h"
#endif

static void protect(int access)
{
    mprotect(&global, PAGE, access);
    mprotect(heap, PAGE, access);
}

/* Each access faults, is let through for one instruction, and then traps. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (number == SIGSEGV && (info->si_addr == &global.hidden || info->si_addr == &heap->hidden))
        printf("%llx\n", registers[REG_RIP]);
    protect(number == SIGSEGV ? PROT_READ : PROT_NONE);
    registers[REG_EFL] ^= TRAP_FLAG;
}

int main(void)
{
    static struct sigaction action;
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    heap = (struct object *)mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    protect(PROT_NONE);
    for (step_function **step = steps; *step; step++)
        (*step)(ARGUMENT, no, no);
    return 0;
}
