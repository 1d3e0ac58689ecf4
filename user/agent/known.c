#include "agent/known.h"

#include "base/util.h"

struct known_race *known_find(const known_vec *known, uint64_t id)
{
    vec_for_each (race, known) {
        if (race->id == id)
            return race;
    }
    return NULL;
}

static bool is_better(struct showing a, struct showing b)
{
    return a.verdict == b.verdict ? a.stamp > b.stamp : a.verdict > b.verdict;
}

static void replace(char **text, const char *by)
{
    free(*text);
    *text = xstrdup(by ?: "");
}

static void describe(struct known_race *known, const struct run_info *info, const struct race *race)
{
    const frame_vec *held = &race->accesses[1].stack;
    replace(&known->executable, info->executable);
    replace(&known->function, held->count ? held->items[0].function : NULL);
    replace(&known->pod_namespace, info->pod_namespace);
    replace(&known->container, info->container);
}

void known_note(known_vec *known, const struct run *run, int64_t stamp, bool is_finished)
{
    vec_for_each (race, &run->races) {
        struct known_race *entry = known_find(known, race->id);
        if (!entry) {
            vec_push(known, (struct known_race){.id = race->id});
            entry = vec_last(known);
        }
        struct showing showing = {stamp, race->verdict};
        if (is_better(showing, entry->best)) {
            entry->announced &= showing.verdict == entry->best.verdict;
            entry->best = showing;
            describe(entry, &run->info, race);
        }
        if (is_finished && is_better(showing, entry->kept))
            entry->kept = showing;
        if (is_finished)
            entry->overlaps += race->count;

        int64_t seen_unix_ns;
        if (!__builtin_add_overflow(run->info.started_unix_ns, race->last_seen_ns, &seen_unix_ns))
            entry->last_seen_unix_ns = MAX(entry->last_seen_unix_ns, seen_unix_ns);
    }
}

void known_free(known_vec *known)
{
    vec_for_each (race, known) {
        free(race->executable);
        free(race->function);
        free(race->pod_namespace);
        free(race->container);
    }
    vec_free(known);
}
