/* Two threads race at the bottom of an awkward stack. SIGUSR1 starts them, each from its own place.
 */
#include "../c/target.h"

#define FRAME_BYTES 500
#define DEPTH 100

static long counter;

static NOINLINE void bump(void)
{
    counter++;
}

static NOINLINE void work(void)
{
    for (; running(); pause_about(200 * MICROSECOND))
        bump();
}

static NOINLINE void descend(int depth) // NOLINT(misc-no-recursion)
{
    /* Addresses of code, for an unwinder that guesses to find. */
    void (*volatile decoys[FRAME_BYTES / sizeof(void *)])(void);
    for (size_t i = 0; i < ARRAY_SIZE(decoys); i++)
        decoys[i] = announce_ready;
    if (depth)
        descend(depth - 1);
    else
        work();
    (void)decoys[0];
}

static void *run_deep(void *unused)
{
    descend(DEPTH);
    return unused;
}

static void on_signal(int number)
{
    (void)number;
    work();
    _exit(0);
}

/* The signal comes at its first byte, so the byte before belongs to another function. */
static NOINLINE __attribute__((naked)) void fault(void)
{
    __asm__("ud2");
}

static void *run_handler(void *unused)
{
    fault();
    return unused;
}

static NOINLINE void start_deep(pthread_t *thread)
{
    *thread = spawn(run_deep, 0);
}

static NOINLINE void start_handler(pthread_t *thread)
{
    *thread = spawn(run_handler, 0);
}

static void *supervise(void *go)
{
    int number;
    pthread_t threads[2];
    sigwait(go, &number);
    start_deep(&threads[0]);
    start_handler(&threads[1]);
    join_all(threads, ARRAY_SIZE(threads));
    return NULL;
}

int main(void)
{
    sigset_t go;
    sigemptyset(&go);
    sigaddset(&go, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &go, NULL);
    target_init();
    sigaction(SIGILL, &(struct sigaction){.sa_handler = on_signal}, NULL);
    spawn(supervise, (uintptr_t)&go);
    announce_ready();
    while (running())
        pause_about(20 * MILLISECOND);
    return 0;
}
