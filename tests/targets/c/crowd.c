/* crowd THREADS: among threads that mostly sleep, one writes a pointer and one follows it. */
#include "target.h"

#define STACK_BYTES (64 << 10)

static long *volatile current;
static long values[2];

static NOINLINE void publish(long turn)
{
    current = &values[turn & 1]; /* race: write */
}

static NOINLINE long consume(void)
{
    return *current; /* race: read */
}

static void *write_often(void *unused)
{
    for (long turn = 0; running(); turn++) {
        publish(turn);
        pause_about(MILLISECOND);
    }
    return unused;
}

static void *read_often(void *unused)
{
    while (running()) {
        require(consume() == 0, "a wrong value");
        pause_about(MILLISECOND);
    }
    return unused;
}

static void *doze(void *unused)
{
    while (running())
        pause_about(2 * SECOND);
    return unused;
}

int main(int argc, char **argv)
{
    target_init();
    require(argc == 2, "usage: crowd THREADS");
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_setattr_default_np(&small);

    publish(0);
    long count = strtol(argv[1], NULL, 10);
    for (long i = 0; i < count; i++)
        spawn(i == count / 3 ? write_often : i == count * 2 / 3 ? read_often : doze, 0);
    announce_ready();
    while (running())
        pause_about(100 * MILLISECOND);
    return 0;
}
