/* What reports ask of a digest as a whole. */
#include "base/util.h"
#include "model/digest.h"

bool digest_is_complete(const struct digest *digest)
{
    vec_for_each (origin, &digest->origins) {
        if (!origin->complete)
            return false;
    }
    return !digest->left_out.recordings;
}

size_t digest_count_races(const struct digest *digest, enum verdict verdict)
{
    size_t count = 0;
    vec_for_each (finding, &digest->findings)
        count += finding->race.verdict == verdict;
    return count;
}

struct run_info digest_common_info(const struct digest *digest)
{
    struct run_info common =
        digest->origins.count ? digest->origins.items[0].info : (struct run_info){0};
    vec_for_each (origin, &digest->origins) {
#define KEEP_IF_SAME(name) common.name = common.name == origin->info.name ? common.name : 0
        KEEP_IF_SAME(host);
        KEEP_IF_SAME(container);
        KEEP_IF_SAME(pod);
        KEEP_IF_SAME(pod_namespace);
        KEEP_IF_SAME(executable);
        KEEP_IF_SAME(build_id);
        KEEP_IF_SAME(pid);
        KEEP_IF_SAME(budget);
        KEEP_IF_SAME(max_pause_ns);
#undef KEEP_IF_SAME
        common.started_unix_ns = MIN(common.started_unix_ns, origin->info.started_unix_ns);
    }
    return common;
}

static int compare_interned(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(const char *));
}

size_t digest_count_hosts(const struct digest *digest, const struct finding *finding)
{
    VEC(const char *) hosts = {0};
    for (size_t i = 0; i < (finding ? finding->occurrences.count : digest->origins.count); i++) {
        size_t origin = finding ? finding->occurrences.items[i].origin : i;
        vec_push(&hosts, digest->origins.items[origin].info.host);
    }
    vec_sort(&hosts, compare_interned);
    size_t count = 0;
    for (size_t i = 0; i < hosts.count; i++)
        count += i == 0 || hosts.items[i] != hosts.items[i - 1];
    vec_free(&hosts);
    return count;
}
