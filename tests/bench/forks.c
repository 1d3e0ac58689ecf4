/*
 * forks alone|threaded: serves each request in a child, which stores a million times where the
 * parent never does. With `threaded`, two more threads race on a counter.
 */
#include <poll.h>
#include <sys/wait.h>

#include "bench/tally.h"

#define STORES_IN_A_REQUEST 1000000

static volatile long table[256];
static long ticks;

static NOINLINE void put(long value)
{
    table[value & 255] += value;
}

static NOINLINE void tick(void)
{
    ticks++;
}

static void *keep_ticking(void *unused)
{
    while (running()) {
        tick();
        pause_about(MILLISECOND);
    }
    printf("%ld ticks\n", ticks);
    return unused;
}

static void serve_request(void)
{
    pid_t child = fork();
    if (child == 0) {
        for (long i = 0; i < STORES_IN_A_REQUEST; i++)
            put(i);
        _exit(0);
    }
    int status;
    require(waitpid(child, &status, 0) == child && status == 0, "a request has failed");
}

int main(int argc, char **argv)
{
    target_init();
    for (int i = 0; i < 2 && argc > 1 && strcmp(argv[1], "threaded") == 0; i++)
        spawn(keep_ticking, 0);
    announce_ready();
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    for (int64_t began_ns = clock_now(); running();) {
        serve_request();
        began_ns = tally_operation(&tallies[0], began_ns);
        if (poll(&input, 1, 0) > 0 && !tally_answer())
            input.fd = -1;
    }
    return 0;
}
