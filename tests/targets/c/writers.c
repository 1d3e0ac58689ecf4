/* One bug with three writers: each changes a global in its own way, and none takes the lock. */
#include "steps.h"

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

int main(int argc, char **argv)
{
    target_init();
    step_function *const steps[] = {deposit, withdraw, settle};
    run_steps(steps, ARRAY_SIZE(steps), 500 * MICROSECOND, racy_variant(argc, argv));
    return 0;
}
