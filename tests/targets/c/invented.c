/*
 * Correct code whose reads the compiler moves ahead of their guard. The reader never has the lock,
 * so its source never reads `shared`; its machine code does.
 */
#include "target.h"

#define COUNT 64

/* Not static, so that the compiler knows nothing of their values. */
int shared;
bool locked;
int flags[COUNT], results[COUNT];
struct optional {
    int present, value;
} outcome;
struct {
    _Alignas(8) unsigned char ready;
    unsigned char payload;
} pair;

static NOINLINE void write_shared(int value)
{
    shared = value;
    pair.payload = value;
}

static NOINLINE void hoisted(void)
{
    int sum = 0;
    for (int i = 0; i < results[2] + COUNT; i++)
        if (flags[i])
            sum += shared * i;
    results[0] = sum;
}

static NOINLINE void unswitched(void)
{
    for (int i = 0; i < COUNT; i++)
        if (flags[i] && shared)
            results[i] = i;
}

/*
 * What is stored beside `present = 0` means nothing, so clang stores `shared`. gcc selects it
 * with a CMOV, which reads it either way.
 */
static NOINLINE void left_undefined(void)
{
    struct optional fresh;
    fresh.present = locked;
    if (fresh.present)
        fresh.value = shared;
    outcome = fresh;
}

/* gcc compares both fields at once. */
static NOINLINE void widened(void)
{
    if (pair.ready == 1 && pair.payload == 0)
        sched_yield();
}

static void (*const readers[])(void) = {
    hoisted,
    unswitched,
    left_undefined,
    widened,
};

/* A hold ends at the first read, so each reader has its turn at being that. */
static void *run_readers(void *unused)
{
    for (size_t turn = 0; running(); pause_about(200 * MICROSECOND))
        readers[turn++ % ARRAY_SIZE(readers)]();
    return unused;
}

int main(void)
{
    target_init();
    pthread_t reader = spawn(run_readers, 0);
    announce_ready();
    for (int turn = 0; running(); pause_about(MILLISECOND))
        write_shared(turn++ % 2);
    join_all(&reader, 1);
    return 0;
}
