#include "report/summary.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/util.h"
#include "report/doubt.h"
#include "report/figures.h"
#include "report/rechecks.h"

static const char *const drop_words[] = {
#define X(name, words) [DROP_##name] = (words),
    DROP_CAUSES(X)
#undef X
};

/* Empty, or the parts that are known, each with a comma before it. */
static char *name_container(const struct run_info *info)
{
    AUTO_FREE char *pod = !info->pod ? xstrdup("")
                                     : xasprintf(", pod %s%s%s", info->pod_namespace ?: "",
                                                 info->pod_namespace ? "/" : "", info->pod);
    return info->container ? xasprintf("%s, container %s", pod, info->container) : xstrdup(pod);
}

char *summary_name_process(const struct run_info *info)
{
    AUTO_FREE char *container = name_container(info);
    return xasprintf("%s%s, %s (pid %" PRIu32 "%s%.12s)", info->host ?: "an unknown host",
                     container, info->executable ?: "an unknown program", info->pid,
                     info->build_id ? ", build " : "", info->build_id ?: "");
}

static char *name_program(const struct run_info *info)
{
    return xasprintf("%s (pid %" PRIu32 ")", info->executable ?: "an unknown program", info->pid);
}

static void write_found(FILE *out, size_t confirmed, size_t possible, const struct stats *stats,
                        const char *subject)
{
    escape_print_line(out, "Found %s and %zu possible in %s of %s",
                      figure_count(confirmed, "confirmed race").text, possible,
                      figure_duration(stats->elapsed_ns).text, subject);
    if (stats->races_suppressed)
        fprintf(out, "  races:     %" PRIu64 " suppressed\n", stats->races_suppressed);
}

static void write_host(FILE *out, const struct run_info *info)
{
    AUTO_FREE char *container = name_container(info);
    if (info->host || *container)
        escape_print_line(out, "  host:      %s%s", info->host ?: "unknown", container);
    if (info->build_id)
        escape_print_line(out, "  build:     %s", info->build_id);
}

/* Older recordings lack these counters. */
static void write_funnel(FILE *out, const struct stats *stats)
{
    if (!stats->stores_never_shared && !stats->stores_never_held && !stats->stores_held_in_vain)
        return;
    fprintf(out,
            "  no race:   %" PRIu64 " never probed, %" PRIu64 " never seen shared, %" PRIu64
            " never held, %" PRIu64 " held in vain\n",
            stats->stores_known - MIN(stats->stores_probed, stats->stores_known),
            stats->stores_never_shared, stats->stores_never_held, stats->stores_held_in_vain);
}

static void write_coverage(FILE *out, const struct stats *stats)
{
    fprintf(
        out, "  target:    %s, %s, %s of CPU time\n", figure_count(stats->threads, "thread").text,
        figure_count(stats->modules, "module").text, figure_duration(stats->target_cpu_ns).text);
    fprintf(out,
            "  functions: %" PRIu64 " known, %" PRIu64 " scanned, %" PRIu64 " unsafe to probe\n",
            stats->functions_known, stats->functions_scanned, stats->functions_skipped);
    if (stats->unsampled)
        escape_print_line(out, "  libraries: not covered, but for known calls: %s",
                          stats->unsampled);
    if (stats->runs_self_patching)
        fputs("  probes:    given up for debug registers, as a target may patch its own code\n",
              out);
    fprintf(out,
            "  stores:    %" PRIu64 " known, %" PRIu64 " probed, %" PRIu64 " run, %" PRIu64
            " shared, %" PRIu64 " held\n",
            stats->stores_known, stats->stores_probed, stats->stores_run, stats->stores_shared,
            stats->stores_held);
    write_funnel(out, stats);
    if (stats->loads_probed)
        fprintf(out, "  loads:     %" PRIu64 " probed, %" PRIu64 " held\n", stats->loads_probed,
                stats->loads_held);
    fprintf(out,
            "  holds:     %" PRIu64 " made, %" PRIu64 " armed too late, %" PRIu64
            " parked, %" PRIu64 " cut short\n",
            stats->holds, stats->holds_late, stats->holds_parked, stats->holds_cut_short);
}

static void write_overlaps(FILE *out, const struct stats *stats)
{
    uint64_t dropped = 0;
    for (size_t i = 0; i < DROP_CAUSE_COUNT; i++)
        dropped += stats->dropped[i];
    fprintf(out, "  overlaps:  %" PRIu64 " seen, %" PRIu64 " dropped", stats->overlaps, dropped);
    if (stats->overlaps_suppressed)
        fprintf(out, ", %" PRIu64 " suppressed", stats->overlaps_suppressed);
    fputc('\n', out);
    for (size_t i = 0; i < DROP_CAUSE_COUNT; i++)
        if (stats->dropped[i])
            fprintf(out, "               %s: %" PRIu64 "\n", drop_words[i], stats->dropped[i]);
    fprintf(out, "  events:    %" PRIu64 " lost\n", stats->events_lost);
}

static void write_cost(FILE *out, const struct stats *stats, double budget)
{
    fprintf(out, "  cost:      %s", figure_percent(cost_share(stats)).text);
    if (budget > 0) /* merged recordings need not agree on one */
        fprintf(out, " against a budget of %s", figure_percent(budget).text);
    fprintf(out, "\n               in the target: traps %s, holds %s, stalls %s, switches %s\n",
            figure_duration(stats->cost_traps_ns).text, figure_duration(stats->cost_holds_ns).text,
            figure_duration(stats->cost_stalls_ns).text,
            figure_duration(stats->cost_switches_ns).text);
    fprintf(out, "               in racewatch: loading %s, sampling %s\n",
            figure_duration(stats->loading_ns).text, figure_duration(stats->cost_own_ns).text);
    if (stats->unwatched_ns > SECOND)
        fprintf(out, "  unwatched: %s, as the target switches threads too often for this budget\n",
                figure_duration(stats->unwatched_ns).text);
    if (stats->forks)
        fprintf(out, "  forks:     %" PRIu64 " seen running the target's code\n", stats->forks);
    if (stats->processes_missed)
        fprintf(out, "  missed:    %s with threads\n",
                figure_count(stats->processes_missed, "process").text);
    if (stats->unfollowed_ns)
        fprintf(out, "  behind:    %s, as the command starts processes too fast for this budget\n",
                figure_duration(stats->unfollowed_ns).text);
    if (stats->single_thread_ns)
        fprintf(out, "  idle:      %s, as the target forks and has only one thread\n",
                figure_duration(stats->single_thread_ns).text);
}

static void write_doubt(FILE *out, struct doubt doubt)
{
    if (doubt.cause)
        fprintf(out, "Warning: %s.\nThe run is inconclusive. %s.\n", doubt.cause, doubt.remedy);
}

void summary_write(FILE *out, const struct run *run)
{
    AUTO_FREE char *program = name_program(&run->info);
    write_found(out, count_races(&run->races, VERDICT_CONFIRMED),
                count_races(&run->races, VERDICT_POSSIBLE), &run->stats, program);
    write_host(out, &run->info);
    write_coverage(out, &run->stats);
    write_overlaps(out, &run->stats);
    write_cost(out, &run->stats, run->info.budget);
    rechecks_write(out, &run->rechecks);
    if (!count_races(&run->races, VERDICT_CONFIRMED))
        write_doubt(out, doubt_of(&run->stats, &run->rechecks));
}

static size_t count_recordings(const struct digest *digest)
{
    size_t count = 0;
    vec_for_each (origin, &digest->origins)
        count += origin->recordings;
    return count;
}

static void write_digest_head(FILE *out, const struct digest *digest, const struct run_info *common)
{
    bool is_one = digest->origins.count == 1;
    AUTO_FREE char *subject =
        is_one ? name_program(common)
               : xasprintf("%s on %s", figure_count(digest->origins.count, "process").text,
                           figure_count(digest_count_hosts(digest, NULL), "host").text);
    write_found(out, digest_count_races(digest, VERDICT_CONFIRMED),
                digest_count_races(digest, VERDICT_POSSIBLE), &digest->stats, subject);
    if (digest->left_out.known)
        fprintf(out, "  baseline:  %s left out as already known\n",
                figure_count(digest->left_out.known, "race").text);
    if (digest->left_out.filtered)
        fprintf(out, "  filters:   %s left out\n",
                figure_count(digest->left_out.filtered, "race").text);
    if (count_recordings(digest) > 1)
        fprintf(out, "  merged:    %s\n", figure_count(count_recordings(digest), "recording").text);
    if (digest->left_out.recordings)
        fprintf(out, "  unread:    %s\n",
                figure_count(digest->left_out.recordings, "recording").text);
    if (is_one)
        write_host(out, common);
}

static void write_digest_warnings(FILE *out, const struct digest *digest)
{
    rechecks_write(out, &digest->rechecks);
    if (!digest_count_races(digest, VERDICT_CONFIRMED))
        write_doubt(out, doubt_of(&digest->stats, &digest->rechecks));
    if (digest_is_complete(digest))
        return;
    if (count_recordings(digest) + digest->left_out.recordings == 1)
        fputs("The recording is incomplete: this report ends where it was cut off.\n", out);
    else
        fputs("Some recordings are incomplete: this report has only what is intact.\n", out);
}

void summary_write_digest(FILE *out, const struct digest *digest)
{
    struct run_info common = digest_common_info(digest);
    write_digest_head(out, digest, &common);
    write_coverage(out, &digest->stats);
    write_overlaps(out, &digest->stats);
    write_cost(out, &digest->stats, common.budget);
    write_digest_warnings(out, digest);
}

void summary_write_brief(FILE *out, const struct digest *digest)
{
    const struct stats *stats = &digest->stats;
    struct run_info common = digest_common_info(digest);
    write_digest_head(out, digest, &common);
    fprintf(out, "  sampled:   %s at %s, %s, at a cost of %s\n",
            figure_count(stats->holds, "hold").text, figure_count(stats->stores_held, "store").text,
            figure_count(stats->overlaps, "overlap").text, figure_percent(cost_share(stats)).text);
    write_digest_warnings(out, digest);
}

void summary_write_status(FILE *out, const struct run *run, unsigned width)
{
    const struct stats *stats = &run->stats;
    AUTO_FREE char *line = xasprintf(
        "%s | %zu confirmed, %zu possible | cost %s | stores: %" PRIu64 " held, %" PRIu64
        " shared, %" PRIu64 " run, %" PRIu64 " known | %s",
        figure_duration(stats->elapsed_ns).text, count_races(&run->races, VERDICT_CONFIRMED),
        count_races(&run->races, VERDICT_POSSIBLE), figure_percent(cost_share(stats)).text,
        stats->stores_held, stats->stores_shared, stats->stores_run, stats->stores_known,
        figure_count(stats->holds, "hold").text);

    /* Drop whole items from the right: half a number would mislead. */
    size_t length = strlen(line);
    if (length > width) {
        length = width;
        while (length && line[length] != ',' && !starts_with(line + length, " |"))
            length--;
    }
    fwrite(line, 1, length, out);
}
