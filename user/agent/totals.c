#include "agent/totals.h"

#include <string.h>

static void remove_build(struct totals *totals, struct build *build)
{
    free(build->executable);
    free(build->build_id);
    memmove(build, build + 1, (vec_last(&totals->builds) - build) * sizeof(*build));
    totals->builds.count--;
}

void totals_add_run(struct totals *totals, const struct run *run)
{
    totals->holds += run->stats.holds;
    totals->events_lost += run->stats.events_lost;
    totals->without_uprobes += run->stats.runs_without_uprobes;
    if (!run->info.build_id || !run->info.executable)
        return;

    vec_for_each (build, &totals->builds) {
        if (strcmp(build->build_id, run->info.build_id) == 0) {
            remove_build(totals, build);
            break;
        }
    }
    if (totals->builds.count == TOTALS_MAX_BUILDS)
        remove_build(totals, totals->builds.items);
    vec_push(&totals->builds, (struct build){xstrdup(run->info.executable),
                                             xstrdup(run->info.build_id), run->stats});
}

void totals_free(struct totals *totals)
{
    while (totals->builds.count)
        remove_build(totals, vec_last(&totals->builds));
    vec_free(&totals->builds);
}
