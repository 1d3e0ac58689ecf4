#include "report/doubt.h"

#include "base/util.h"

/* docs/found-nothing.md gives these. */
#define FEWEST_HOLDS 10
#define ENOUGH_HOLDS 100
#define PARK_WORTH 5

static struct doubt doubt_without_holds(const struct stats *stats)
{
    if (stats->holds)
        return (struct doubt){
            "every hold ended before its watchpoints were armed, so no race could have been seen",
            "Record for longer, or raise --max-pause"};
    if (!stats->threads && stats->trees && !stats->processes_missed)
        return (struct doubt){"no process was sampled, since none that was chosen had threads",
                              "Check that the tests ran, and were not cached; or use --name"};
    if (stats->single_thread_ns > stats->elapsed_ns / 2)
        return (struct doubt){"the target had one thread, so nothing in it could race",
                              "Add --children, or attach to a child of it that has threads"};
    return (struct doubt){"nothing was held, so no race could have been seen",
                          "Put the target under load, record for longer, or raise --budget"};
}

struct doubt doubt_of(const struct stats *stats, const recheck_vec *rechecks)
{
    if (rechecks_count(rechecks, RECHECK_NOT_EXERCISED))
        return (struct doubt){
            "not every race was exercised",
            "Run the load or the test that showed it, on a build that has that code"};
    if (rechecks_count(rechecks, RECHECK_POSSIBLE))
        return (struct doubt){"a race was seen again, and could not be confirmed",
                              "Its report says what would settle that"};
    uint64_t in_time = stats->holds - MIN(stats->holds_late, stats->holds);
    if (!in_time && !stats->overlaps)
        return doubt_without_holds(stats);
    if (stats->processes_missed || stats->unfollowed_ns)
        return (struct doubt){"some of the command's processes may have gone unsampled",
                              "Raise --budget, or narrow the choice with --name or --skip"};
    uint64_t worth = count_sum(in_time, MIN(stats->holds_parked, ENOUGH_HOLDS) * (PARK_WORTH - 1));
    if (worth < FEWEST_HOLDS ||
        (worth < ENOUGH_HOLDS && stats->stores_held < stats->stores_run / 2))
        return (struct doubt){
            "there were too few holds to say much",
            "Record for longer or repeat the tests, raise --budget, or use --focus"};
    return (struct doubt){0};
}
