/*
 * patcher [ROUNDS]: hooks a function and restores it, over and over, while two threads race in
 * count_request(). With LOADS_LIBRARY it waits for SIGUSR1, loads libhook.so, and hooks at once.
 */
#include "../targets/c/target.h"
#include "hook.h"

#ifdef LOADS_LIBRARY
#include <dlfcn.h>
#endif

static atomic_bool cued;
static long requests_served;
static volatile long value;

static void take_cue(int number)
{
    (void)number;
    cued = true;
}

static NOINLINE void count_request(void)
{
    requests_served++; /* race: write */
}

static void *serve(void *unused)
{
    for (; running(); pause_about(500 * MICROSECOND))
        count_request();
    return unused;
}

/* Some ways of writing code replace its page, which must not be the only one. */
static NOINLINE __attribute__((aligned(4096))) void set_value(long number)
{
    value = number;
}

static void mock_value(long number)
{
    value = -number;
}

static void hook_and_restore(typeof(write_code) *write)
{
    void (*volatile set)(long) = set_value;
    uintptr_t mock = (uintptr_t)mock_value;
    uint8_t saved[12], jump[12] = {0x48, 0xb8, [10] = 0xff, 0xe0}; /* mov $mock, %rax; jmp *%rax */
    memcpy(jump + 2, &mock, sizeof(mock));
    memcpy(saved, set, sizeof(saved));
    require(saved[0] != 0xcc, "the copy has a breakpoint in it");

    write(set, jump, sizeof(jump));
    set(1);
    require(value == -1, "the hook did not run");
    pause_about(10 * MILLISECOND);
    write(set, saved, sizeof(saved));
    set(1);
    require(value == 1, "the hook has stayed");
}

static typeof(write_code) *find_writer(void)
{
#ifdef LOADS_LIBRARY
    while (!cued && running())
        pause_about(10 * MILLISECOND);
    void *library = dlopen("$ORIGIN/libhook.so", RTLD_NOW);
    require(library, "%s", dlerror());
    return dlsym(library, "write_code");
#else
    return write_code;
#endif
}

int main(int argc, char **argv)
{
    signal(SIGUSR1, take_cue);
    target_init();
    pthread_t threads[] = {spawn(serve, 0), spawn(serve, 0)};
    announce_ready();

    typeof(write_code) *write = find_writer();
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long round = 1; running(); round++, pause_about(10 * MILLISECOND)) {
        hook_and_restore(write);
        if (round == rounds)
            request_stop(0);
    }
    join_all(threads, ARRAY_SIZE(threads));
    return 0;
}
