#include "agent/known.h"

#include <zlib.h>

#include "base/util.h"

struct race_key race_key_of(uint64_t id, const char *executable)
{
    const char *name = basename(executable ?: "");
    return (struct race_key){id, crc32_z(0, (const Bytef *)name, strlen(name))};
}

struct known_race *known_find(const known_vec *known, struct race_key key)
{
    vec_for_each (race, known) {
        if (race->key.id == key.id && race->key.program == key.program)
            return race;
    }
    return NULL;
}

bool known_is(const struct known_race *known, const struct race *race, const char *executable)
{
    return known->key.program == race_key_of(race->id, executable).program &&
           identities_match(&known->keys, &race->keys, false);
}

static struct known_race *find_same(const known_vec *known, const struct race *race,
                                    const char *executable)
{
    vec_for_each (entry, known) {
        if (known_is(entry, race, executable))
            return entry;
    }
    return NULL;
}

static struct known_race *add(known_vec *known, const struct race *race, const char *executable)
{
    struct known_race added = {.key = race_key_of(race->id, executable)};
    added.has_namesake = known_find(known, added.key) != NULL;
    if (added.has_namesake)
        added.key.id += identity_distinction(&race->keys);
    vec_push(known, added);
    return vec_last(known);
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

/* Like the id, it does not depend on which side was held, or on who reads. */
static const char *first_writer(const struct race *race)
{
    const char *first = NULL;
    for (size_t side = 0; side < ARRAY_SIZE(race->accesses); side++) {
        const struct access *access = &race->accesses[side];
        const char *name = access->kind == ACCESS_WRITE ? access_top(access)->function : NULL;
        if (name && (!first || strcmp(name, first) < 0))
            first = name;
    }
    return first;
}

static void describe(struct known_race *known, const struct run_info *info, const struct race *race)
{
    replace(&known->executable, info->executable);
    replace(&known->function, first_writer(race));
    replace(&known->pod_namespace, info->pod_namespace);
    replace(&known->container, info->container);
}

void known_note(known_vec *known, const struct run *run, int64_t stamp, enum showing_stage stage)
{
    vec_for_each (race, &run->races) {
        const char *executable = run->info.executable;
        struct known_race *entry =
            find_same(known, race, executable) ?: add(known, race, executable);
        identity_merge(&entry->keys, &race->keys);
        struct showing showing = {stamp, race->verdict};
        if (is_better(showing, entry->best)) {
            entry->announced &= showing.verdict == entry->best.verdict;
            entry->best = showing;
            describe(entry, &run->info, race);
        }
        if (stage >= SHOWING_FINISHED && is_better(showing, entry->finished))
            entry->finished = showing;
        if (stage == SHOWING_SYNCED && is_better(showing, entry->synced))
            entry->synced = showing;

        int64_t seen_unix_ns;
        if (!__builtin_add_overflow(run->info.started_unix_ns, race->last_seen_ns, &seen_unix_ns))
            entry->last_seen_unix_ns = MAX(entry->last_seen_unix_ns, seen_unix_ns);
    }
}

void known_count_overlaps(known_vec *known, const struct run *run)
{
    vec_for_each (race, &run->races) {
        struct known_race *entry = find_same(known, race, run->info.executable);
        if (entry)
            entry->overlaps = count_sum(entry->overlaps, race->count);
    }
}

void known_free(known_vec *known)
{
    vec_for_each (race, known) {
        vec_free(&race->keys);
        free(race->executable);
        free(race->function);
        free(race->pod_namespace);
        free(race->container);
    }
    vec_free(known);
}
