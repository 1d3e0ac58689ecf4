/* stress switches|memcpy|lock: what sampling slows down most, each with a racy counter. */
#include "bench/tally.h"

#define COPY_BYTES (16 << 10)
#define CRITICAL_STEPS 200

static volatile long progress;

static NOINLINE void note_progress(void)
{
    progress += 1;
}

static int pipes[4][2];

/*
 * Threads 0 and 1 pass a byte back and forth on one CPU, and 2 and 3 on another. Where the
 * scheduler puts two threads that wake each other would change their speed severalfold.
 */
static void *pass_bytes(void *argument)
{
    uintptr_t self = (uintptr_t)argument;
    char byte = 0;
    pin_to(self / 2);
    require(self % 2 || write(pipes[self][1], &byte, 1) == 1, "cannot write");
    for (int64_t now_ns = clock_now();; now_ns = tally_operation(&tallies[self], now_ns)) {
        require(read(pipes[self][0], &byte, 1) == 1, "cannot read");
        note_progress();
        require(write(pipes[self ^ 1][1], &byte, 1) == 1, "cannot write");
    }
}

/* glibc uses `rep movsb` on some CPUs and not on others; this is the case that watchpoints hurt. */
static void *copy_blocks(void *argument)
{
    char from[COPY_BYTES] = "", to[COPY_BYTES];
    struct tally *tally = &tallies[(uintptr_t)argument];
    for (int64_t now_ns = clock_now();; now_ns = tally_operation(tally, now_ns)) {
        for (int round = 0; round < 8; round++) {
            void *source = from, *destination = to;
            size_t size = COPY_BYTES;
            asm volatile("rep movsb" : "+D"(destination), "+S"(source), "+c"(size) : : "memory");
            memcpy(from, to, COPY_BYTES);
        }
        note_progress();
    }
    return NULL;
}

static void *take_lock(void *argument)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static uint64_t guarded[CRITICAL_STEPS];
    uint64_t seed = (uintptr_t)argument;
    struct tally *tally = &tallies[(uintptr_t)argument];
    for (int64_t now_ns = clock_now();; now_ns = tally_operation(tally, now_ns)) {
        pthread_mutex_lock(&mutex);
        for (int step = 0; step < CRITICAL_STEPS; step++)
            guarded[random_next(&seed) % CRITICAL_STEPS]++;
        pthread_mutex_unlock(&mutex);
        note_progress();
    }
    return NULL;
}

static const struct {
    const char *name;
    void *(*body)(void *);
    uintptr_t threads;
} kinds[] = {{"switches", pass_bytes, 4}, {"memcpy", copy_blocks, 2}, {"lock", take_lock, 4}};

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < ARRAY_SIZE(pipes); i++)
        require(pipe(pipes[i]) == 0, "cannot make a pipe");
    for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
        if (argc != 2 || strcmp(argv[1], kinds[i].name) != 0)
            continue;
        for (uintptr_t thread = 0; thread < kinds[i].threads; thread++)
            spawn(kinds[i].body, thread);
        tally_serve();
        _exit(0);
    }
    errx(2, "usage: stress switches|memcpy|lock");
}
