/* suppressed: one store races with two readers, and an unrelated counter races too. */
#include "target.h"

static volatile long level;
static long visits;

static NOINLINE void set_level(void)
{
    level = clock_now();
}

static NOINLINE void read_known(void)
{
    require(level >= 0, "the level is negative");
}

static NOINLINE void read_unknown(void)
{
    require(level != -1, "the level is -1");
}

static NOINLINE void count_visit(void)
{
    visits++;
}

static void (*const steps[])(void) = {set_level, read_known, read_unknown, count_visit,
                                      count_visit};

static void *repeat(void *step)
{
    while (running()) {
        steps[(uintptr_t)step]();
        pause_about(500 * MICROSECOND);
    }
    return NULL;
}

int main(void)
{
    target_init();
    pthread_t threads[ARRAY_SIZE(steps)];
    for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
        threads[i] = spawn(repeat, i);
    announce_ready();
    join_all(threads, ARRAY_SIZE(threads));
    printf("%ld visits\n", visits);
    return 0;
}
