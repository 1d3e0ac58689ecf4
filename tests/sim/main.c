/* simulate MODEL [LINE...]: plays a model, with more lines after it, and prints the medians. */
#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "sim/simulation.h"

static struct error *read_model(struct model *model, char **arguments)
{
    TRY(model_read_file(model, *arguments));
    while (*++arguments)
        TRY(model_read_line(model, *arguments));
    return model_check(model);
}

static void print_count(const char *name, uint64_t count)
{
    if (count)
        printf("%-24s %" PRIu64 "\n", name, count);
}

static void print(const struct simulation *result)
{
    const struct stats *stats = &result->stats;
    printf("%-24s %" PRIu64 " of %" PRIu64 "\n", "races found", result->races_found, result->races);
    if (result->first_race_ns != INT64_MAX)
        printf("%-24s %.1f s\n", "first race", (double)result->first_race_ns / SECOND);
    printf("%-24s %.2f\n", "holds a second",
           (double)stats->holds * SECOND / (double)stats->elapsed_ns);
    printf("%-24s %.0f%%\n", "cost, of the budget",
           100 * (double)stats_cost_ns(stats) / (double)stats->budget_ns);
    print_count("running, never held", result->sites_unheld);
#define X(name) print_count(#name, stats->name);
    STATS_COUNTERS(X)
#undef X
#define X(name) print_count(#name, stats->outcomes[OUTCOME_##name]);
    OUTCOMES(X)
#undef X
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: simulate MODEL [LINE...], such as 'run time=1h' 'program cores=64'\n",
              stderr);
        return 2;
    }
    struct model model = {0};
    struct error *error = read_model(&model, argv + 1);
    if (error) {
        fprintf(stderr, "simulate: %s\n", error_text(error));
        return 1;
    }
    struct simulation result = simulate_median(&model);
    print(&result);
    model_free(&model);
    return 0;
}
