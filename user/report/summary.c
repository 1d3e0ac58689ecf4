#include "report/summary.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/util.h"
#include "report/figures.h"

static const char *const drop_words[] = {
#define X(name, words) [DROP_##name] = (words),
    DROP_CAUSES(X)
#undef X
};

static void write_result(FILE *out, const struct run *run)
{
    escape_print_line(
        out, "Found %s and %zu possible in %s of %s (pid %" PRIu32 ")",
        figure_count(count_races(&run->races, VERDICT_CONFIRMED), "confirmed race").text,
        count_races(&run->races, VERDICT_POSSIBLE), figure_duration(run->stats.elapsed_ns).text,
        run->info.executable ?: "an unknown program", run->info.pid);
    if (run->stats.races_suppressed)
        fprintf(out, "  races:     %" PRIu64 " suppressed\n", run->stats.races_suppressed);
}

static void write_coverage(FILE *out, const struct stats *stats)
{
    fprintf(
        out, "  target:    %s, %s, %s of CPU time\n", figure_count(stats->threads, "thread").text,
        figure_count(stats->modules, "module").text, figure_duration(stats->target_cpu_ns).text);
    fprintf(out,
            "  functions: %" PRIu64 " known, %" PRIu64 " scanned, %" PRIu64 " unsafe to probe\n",
            stats->functions_known, stats->functions_scanned, stats->functions_skipped);
    fprintf(out,
            "  stores:    %" PRIu64 " known, %" PRIu64 " probed, %" PRIu64 " run, %" PRIu64
            " shared, %" PRIu64 " held\n",
            stats->stores_known, stats->stores_probed, stats->stores_run, stats->stores_shared,
            stats->stores_held);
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

static void write_cost(FILE *out, const struct run *run)
{
    const struct stats *stats = &run->stats;
    fprintf(out, "  cost:      %s against a budget of %s\n", figure_percent(cost_share(stats)).text,
            figure_percent(run->info.budget).text);
    fprintf(out, "               in the target: traps %s, holds %s, stalls %s, switches %s\n",
            figure_duration(stats->cost_traps_ns).text, figure_duration(stats->cost_holds_ns).text,
            figure_duration(stats->cost_stalls_ns).text,
            figure_duration(stats->cost_switches_ns).text);
    fprintf(out, "               in racewatch: loading %s, sampling %s\n",
            figure_duration(stats->loading_ns).text, figure_duration(stats->cost_own_ns).text);
    /* The first moments always go to measuring the target. */
    if (stats->unwatched_ns > SECOND)
        fprintf(out, "  unwatched: %s, as the target switches threads too often for this budget\n",
                figure_duration(stats->unwatched_ns).text);
}

static void warn_if_blind(FILE *out, const struct stats *stats)
{
    if (stats->overlaps || stats->holds > stats->holds_late)
        return;
    if (stats->holds)
        fputs("Warning: every hold ended before its watchpoints were armed, so no race could have "
              "been seen.\nRecord for longer, or raise --max-pause.\n",
              out);
    else
        fputs("Warning: nothing was held, so no race could have been seen.\n"
              "Put the target under load, record for longer, or raise --budget.\n",
              out);
}

void summary_write(FILE *out, const struct run *run)
{
    write_result(out, run);
    write_coverage(out, &run->stats);
    write_overlaps(out, &run->stats);
    write_cost(out, run);
    if (run->races.count == 0)
        warn_if_blind(out, &run->stats);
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
