/* waiters none|mutex|spinlock: two busy threads, each of which stores under such a lock. */
#include "target.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_spinlock_t spinlock;
static bool uses_mutex, uses_spinlock;
static volatile uint64_t results[2][16];

static NOINLINE void publish(uintptr_t thread, uint64_t result)
{
    if (uses_mutex)
        pthread_mutex_lock(&mutex);
    if (uses_spinlock)
        pthread_spin_lock(&spinlock);
    results[thread][0] = result;
    if (uses_spinlock)
        pthread_spin_unlock(&spinlock);
    if (uses_mutex)
        pthread_mutex_unlock(&mutex);
}

static void *work(void *thread)
{
    pin_to((uintptr_t)thread); /* a scheduler may leave both on one CPU */
    for (uint64_t seed = 1, sum = 0; running(); publish((uintptr_t)thread, sum)) {
        for (int round = 0; round < 20000; round++)
            sum += random_next(&seed);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    require(argc == 2, "usage: waiters none|mutex|spinlock");
    uses_mutex = strcmp(argv[1], "mutex") == 0;
    uses_spinlock = strcmp(argv[1], "spinlock") == 0;
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    target_init();
    pthread_t threads[] = {spawn(work, 0), spawn(work, 1)};
    announce_ready();
    join_all(threads, ARRAY_SIZE(threads));
    return 0;
}
