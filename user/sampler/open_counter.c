#include "sampler/open_counter.h"

#include <stdio.h>
#include <sys/inotify.h>
#include <unistd.h>

int open_counter_create(void)
{
    return inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
}

void open_counter_watch(int open_counter, struct module *module)
{
    if (module->watch)
        return;
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", image_fd(module->image));
    /* The closes keep the kernel from merging a run of opens into one event. */
    module->watch = inotify_add_watch(open_counter, path, IN_OPEN | IN_CLOSE_NOWRITE);
}

void open_counter_count(int open_counter, const module_vec *modules)
{
    vec_for_each (module, modules)
        (*module)->opens = 0;
    /* Events of a file have no name, and so are all of one size. */
    _Alignas(struct inotify_event) char buffer[4096];
    const struct inotify_event *events = (const struct inotify_event *)buffer;
    for (ssize_t size; (size = read(open_counter, buffer, sizeof(buffer))) > 0;) {
        for (size_t i = 0; i < size / sizeof(*events); i++) {
            vec_for_each (module, modules)
                (*module)->opens += events[i].mask & IN_OPEN && events[i].wd == (*module)->watch;
        }
    }
}
