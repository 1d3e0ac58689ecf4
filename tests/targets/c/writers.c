/* One bug with three writers: each changes a global in its own way, and none takes the lock. */
#include "target.h"

static bool racy;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
long balance;

static NOINLINE void deposit(void)
{
    balance += 3; /* race: deposit */
}

static NOINLINE void withdraw(void)
{
    balance -= 2; /* race: withdraw */
}

static NOINLINE void settle(void)
{
    balance = 7; /* race: settle */
}

static void *repeat(void *step)
{
    for (; running(); pause_about(500 * MICROSECOND)) {
        if (!racy)
            pthread_mutex_lock(&lock);
        ((void (*)(void))step)();
        if (!racy)
            pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    target_init();
    racy = racy_variant(argc, argv);
    pthread_t threads[] = {spawn(repeat, (uintptr_t)deposit), spawn(repeat, (uintptr_t)withdraw),
                           spawn(repeat, (uintptr_t)settle)};
    announce_ready();
    join_all(threads, ARRAY_SIZE(threads));
    return 0;
}
