/*
 * plugin [LIBRARY]: on SIGUSR1, loads a racy library, starts two threads in it and prints "loaded".
 * On SIGUSR2, stops them, unloads it and prints "unloaded". It can do so any number of times.
 */
#include <dlfcn.h>

#include "target.h"

static atomic_bool wanted;
static long (*handle_event)(void);

static void note_wish(int number)
{
    wanted = number == SIGUSR1;
}

static void *pump_events(void *unused)
{
    for (; wanted && running(); pause_about(500 * MICROSECOND))
        handle_event();
    return unused;
}

static void run_plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    require(library, "%s", dlerror());
    handle_event = (long (*)(void))dlsym(library, "plugin_handle_event");
    require(handle_event, "%s", dlerror());
    pthread_t threads[] = {spawn(pump_events, 0), spawn(pump_events, 0)};
    puts("loaded");

    join_all(threads, ARRAY_SIZE(threads));
    require(dlclose(library) == 0, "%s", dlerror());
    puts("unloaded");
}

int main(int argc, char **argv)
{
    target_init();
    signal(SIGUSR1, note_wish);
    signal(SIGUSR2, note_wish);
    announce_ready();
    for (; running(); pause_about(10 * MILLISECOND))
        if (wanted)
            run_plugin(argc > 1 ? argv[1] : "$ORIGIN/libplugin.so");
    return 0;
}
