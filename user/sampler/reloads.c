#include "sampler/reloads.h"

#include "base/clock.h"
#include "base/util.h"
#include "policy/tunables.h"

#define MOST_REMEMBERED 1024

void reloads_forget(struct reloads *reloads)
{
    vec_free(&reloads->unloaded);
    *reloads = (struct reloads){0};
}

const mapping_vec *reloads_put_off(struct reloads *reloads)
{
    reloads->waiting = reloads->unloaded.count && clock_now() < reloads->due_ns;
    return reloads->waiting ? &reloads->unloaded : NULL;
}

void reloads_note(struct reloads *reloads, const module_vec *modules, int64_t cost_ns, double pace)
{
    if (!reloads->waiting)
        reloads->due_ns = MAX(reloads->due_ns,
                              clock_now() + (int64_t)((double)cost_ns / (pace * RELOADING_SHARE)));
    if (reloads->unloaded.count > MOST_REMEMBERED)
        reloads->unloaded.count = 0;
    vec_for_each (module, modules) {
        const struct mapping *mapping = &(*module)->mapping;
        if ((*module)->gone && !(*module)->is_alias && !maps_have_file(&reloads->unloaded, mapping))
            vec_push(&reloads->unloaded, *mapping);
    }
}

bool reloads_are_due(const struct reloads *reloads)
{
    return reloads->waiting && clock_now() >= reloads->due_ns;
}
