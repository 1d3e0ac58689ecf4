/* Finds a digest's findings by their keys. Moving them discards the index, and asking rebuilds it.
 */
#include <search.h>

#include "base/util.h"
#include "model/digest.h"

/* These bound the work for files in which every race has keys in common with every other. */
#define MAX_FINDINGS_OF_A_KEY 16
#define MAX_CANDIDATES 64

struct bucket {
    uint64_t hash;
    VEC(size_t) findings;
};

static int compare_buckets(const void *a, const void *b)
{
    return COMPARE(((const struct bucket *)a)->hash, ((const struct bucket *)b)->hash);
}

static void bucket_free(void *node)
{
    struct bucket *bucket = node;
    vec_free(&bucket->findings);
    free(bucket);
}

static struct bucket *bucket_of(const struct digest *digest, uint64_t hash)
{
    struct bucket **found =
        tfind(&(struct bucket){.hash = hash}, &digest->findings_by_key, compare_buckets);
    return found ? *found : NULL;
}

static bool is_absorbed(const struct finding *finding)
{
    return !finding->occurrences.count;
}

void digest_index(struct digest *digest, const struct finding *finding)
{
    size_t index = finding - digest->findings.items;
    vec_for_each (key, &finding->race.keys) {
        if (key->kind >= KEY_FILE && key->kind != KEY_ID)
            continue;
        struct bucket *bucket = bucket_of(digest, key->hash);
        if (!bucket) {
            bucket = xcalloc(1, sizeof(*bucket));
            bucket->hash = key->hash;
            tsearch(bucket, &digest->findings_by_key, compare_buckets);
        }
        vec_remove_if(known, &bucket->findings,
                      *known == index || is_absorbed(&digest->findings.items[*known]));
        if (bucket->findings.count < MAX_FINDINGS_OF_A_KEY)
            vec_push(&bucket->findings, index);
    }
}

void digest_findings_moved(struct digest *digest)
{
    tdestroy(digest->findings_by_key, bucket_free);
    digest->findings_by_key = NULL;
}

static const char *executable_of(const struct digest *digest, const struct finding *finding)
{
    return digest->origins.items[finding->origin].info.executable;
}

/* One that has a writer or an object in common goes before one that has only an id. */
struct finding *digest_find_same(struct digest *digest, const struct race *race,
                                 const char *executable)
{
    if (!digest->findings_by_key) {
        vec_for_each (finding, &digest->findings)
            digest_index(digest, finding);
    }
    struct finding *best = NULL;
    size_t candidates = 0;
    vec_for_each (key, &race->keys) {
        const struct bucket *bucket = bucket_of(digest, key->hash);
        for (size_t i = 0; bucket && i < bucket->findings.count; i++) {
            struct finding *finding = &digest->findings.items[bucket->findings.items[i]];
            if (&finding->race == race || finding == best || is_absorbed(finding))
                continue;
            if (++candidates > MAX_CANDIDATES)
                return best;
            const key_vec *keys = &finding->race.keys;
            bool programs_differ = strcmp(basename(executable ?: ""),
                                          basename(executable_of(digest, finding) ?: "")) != 0;
            if (!identities_match(keys, &race->keys, programs_differ))
                continue;
            if (identities_meet(keys, &race->keys))
                return finding;
            best = best ?: finding;
        }
    }
    return best;
}

struct finding *digest_find(struct digest *digest, uint64_t id)
{
    struct finding *former = NULL;
    vec_for_each (finding, &digest->findings) {
        if (finding->race.id == id && !is_absorbed(finding))
            return finding;
        vec_for_each (key, &finding->race.keys) {
            if (key->kind == KEY_ID && key->hash == id)
                former = former ?: finding;
        }
    }
    return former;
}
