/*
 * restless ACT [ARGUMENTS...]: on SIGUSR1, does something that makes sampling hard, and prints
 * "acted". From then on, and not before, two of its threads race in count_request().
 */
#include <sys/mman.h>
#include <sys/user.h>

#include "target.h"

#define SMALL_STACK (64 << 10)

static atomic_bool cued, racing;
static long requests_served;
static volatile long rare_count;

static void take_cue(int number)
{
    (void)number;
    cued = true;
}

static NOINLINE void count_request(void)
{
    requests_served++; /* race: write */
}

/* Runs only on the way out, so its probe stays in. */
static NOINLINE void store_rarely(void)
{
    rare_count++;
}

static void *serve(void *unused)
{
    for (; running(); pause_about(500 * MICROSECOND)) {
        if (racing)
            count_request();
    }
    return unused;
}

static void spawn_detached(void *(*body)(void *))
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    require(pthread_create(&thread, &attributes, body, NULL) == 0, "cannot start a thread");
    pthread_attr_destroy(&attributes);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void *end_at_once(void *unused)
{
    return unused;
}

static void *start_threads_for_ever(void *unused)
{
    for (; running(); pause_about(250 * MICROSECOND))
        spawn_detached(end_at_once);
    return unused;
}

/* racewatch would not probe a program that has this in it. */
#ifdef WRITES_CODE
static void protect(void *address, int rights)
{
    void *page = (void *)((uintptr_t)address & PAGE_MASK);
    require(mprotect(page, PAGE_SIZE, rights) == 0, "cannot change a page's rights");
}

/* Writes and runs "mov %esi, (%rdi); addl $ROUND, (%rdi); ret", which is new each time. */
static void *compile_for_ever(void *unused)
{
    void *page = mmap(NULL, PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int round = 0; running(); round = (round + 1) % 100, pause_about(MILLISECOND)) {
        const uint8_t code[] = {0x89, 0x37, 0x83, 0x07, round, 0xc3};
        protect(page, PROT_READ | PROT_WRITE);
        memcpy(page, code, sizeof(code));
        protect(page, PROT_READ | PROT_EXEC);
        int result;
        ((void (*)(int *, int))page)(&result, 1000);
        require(result == 1000 + round, "compiled code stored %d in round %d", result, round);
    }
    return unused;
}

static void patch_own_code(void)
{
    const uint8_t ret = 0xc3;
    protect(store_rarely, PROT_READ | PROT_WRITE | PROT_EXEC);
    *(volatile uint8_t *)store_rarely = ret;
    protect(store_rarely, PROT_READ | PROT_EXEC);
}
#endif

/* The grandchild prints "daemon PID", and ends with its grandparent. */
static void daemonize(void)
{
    pid_t grandparent = getpid();
    if (fork() != 0)
        return;
    if (setsid() < 0 || fork() != 0)
        _exit(0);
    dprintf(STDOUT_FILENO, "daemon %d\n", getpid());
    while (kill(grandparent, 0) == 0)
        pause_about(20 * MILLISECOND);
    _exit(0);
}

static void act(const char *name, char **arguments)
{
    if (strcmp(name, "exec") == 0) {
        execv(arguments[0], arguments);
        err(1, "%s", arguments[0]);
    } else if (strcmp(name, "crowd") == 0) {
        for (long left = strtol(arguments[0], NULL, 10); left > 0; left--)
            spawn_detached(idle);
    } else if (strcmp(name, "swarm") == 0) {
        spawn_detached(start_threads_for_ever);
#ifdef WRITES_CODE
    } else if (strcmp(name, "jit") == 0) {
        spawn_detached(compile_for_ever);
    } else if (strcmp(name, "patch") == 0) {
        patch_own_code();
#endif
    } else if (strcmp(name, "daemonize") == 0) {
        daemonize();
    } else if (strcmp(name, "nothing") != 0) {
        require(strcmp(name, "lose-main") == 0, "there is no act %s", name);
    }
}

int main(int argc, char **argv)
{
    require(argc > 1, "usage: restless ACT [ARGUMENTS...]");
    target_init();
    signal(SIGUSR1, take_cue);
    pthread_t threads[] = {spawn(serve, 0), spawn(serve, 0)};
    announce_ready();
    while (!cued && running())
        pause_about(10 * MILLISECOND);
    if (cued)
        act(argv[1], argv + 2);
    puts("acted");
    racing = true;
    if (strcmp(argv[1], "lose-main") == 0)
        pthread_exit(NULL);
    join_all(threads, ARRAY_SIZE(threads));
    store_rarely();
    return 0;
}
