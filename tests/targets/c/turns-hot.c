/* A store that first runs after SIGUSR1, in a tight loop. Prints "iterations N" every 100 ms. */
#include "target.h"

static atomic_bool heated;
static volatile long hot_count;

static void heat(int number)
{
    (void)number;
    heated = true;
}

static NOINLINE void store_turning_hot(void)
{
    long next = hot_count + 1;
    hot_count = next;
    require(hot_count == next, "a store was lost");
}

int main(void)
{
    target_init();
    signal(SIGUSR1, heat);
    announce_ready();
    while (!heated && running())
        pause_about(10 * MILLISECOND);
    spin_and_report(store_turning_hot);
    return 0;
}
