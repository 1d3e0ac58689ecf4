#include "agent/metrics.h"

#include <inttypes.h>

#include "agent/log.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/util.h"

#define LONGEST_LABEL 200

/* Names and values in turn. */
#define LABELS(...) ((const char *[]){__VA_ARGS__, NULL})

struct family {
    FILE *out;
    const char *name;
};

static struct family begin_family(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP racewatch_%s %s\n# TYPE racewatch_%s %s\n", name, help, name,
            ends_with(name, "_total") ? "counter" : "gauge");
    return (struct family){out, name};
}

static void write_label_value(FILE *out, const char *untrusted)
{
    AUTO_FREE char *cut = xasprintf("%.*s", LONGEST_LABEL, untrusted);
    AUTO_FREE char *escaped = escape_text(cut);
    for (const char *each = escaped; *each; each++) {
        if (*each == '"' || *each == '\\')
            fputc('\\', out);
        fputc(*each, out);
    }
}

static void write_sample(struct family family, const char **labels, double value)
{
    fprintf(family.out, "racewatch_%s", family.name);
    for (const char **label = labels; label && *label; label += 2) {
        fprintf(family.out, "%c%s=\"", label == labels ? '{' : ',', label[0]);
        write_label_value(family.out, label[1]);
        fputs(label[2] ? "\"" : "\"}", family.out);
    }
    fprintf(family.out, " %.15g\n", value);
}

static void write_single(FILE *out, const char *name, double value, const char *help)
{
    write_sample(begin_family(out, name, help), NULL, value);
}

static double seconds(int64_t ns)
{
    return (double)ns / SECOND;
}

static int most_urgent_first(const void *left, const void *right)
{
    const struct known_race *a = left, *b = right;
    int by_key = COMPARE(a->key.id, b->key.id) ?: COMPARE(a->key.program, b->key.program);
    return COMPARE(b->best.verdict, a->best.verdict)
               ?: COMPARE(b->last_seen_unix_ns, a->last_seen_unix_ns) ?: by_key;
}

/* A long path loses its start, since the base name is what tells programs apart. */
static const char *executable_label(const struct known_race *race)
{
    size_t length = strlen(race->executable);
    return race->executable + length - MIN(length, LONGEST_LABEL);
}

/* Cutting and escaping can make two names one, and a scrape must not have a series twice. */
static bool has_same_labels(const known_vec *shown, const struct known_race *race)
{
    AUTO_FREE char *label = escape_text(executable_label(race));
    vec_for_each (other, shown) {
        if (other->key.id != race->key.id || other->best.verdict != race->best.verdict)
            continue;
        AUTO_FREE char *other_label = escape_text(executable_label(other));
        if (strcmp(label, other_label) == 0)
            return true;
    }
    return false;
}

/* Copies that own nothing. */
static known_vec races_to_show(const known_vec *races)
{
    known_vec sorted = {0}, shown = {0};
    vec_for_each (race, races)
        vec_push(&sorted, *race);
    vec_sort(&sorted, most_urgent_first);
    vec_for_each (race, &sorted) {
        if (shown.count < METRICS_MAX_RACES && !has_same_labels(&shown, race))
            vec_push(&shown, *race);
    }
    vec_free(&sorted);
    return shown;
}

static void write_each_race(FILE *out, const known_vec *races)
{
    known_vec shown = races_to_show(races);
    struct family family =
        begin_family(out, "race_last_seen_timestamp_seconds", "When a race was last seen.");
    vec_for_each (race, &shown) {
        AUTO_FREE char *id = xasprintf("%016" PRIx64, race->key.id);
        write_sample(family,
                     LABELS("id", id, "verdict", verdict_name(race->best.verdict), "executable",
                            executable_label(race), "function", race->function, "namespace",
                            race->pod_namespace, "container", race->container),
                     seconds(race->last_seen_unix_ns));
    }
    family = begin_family(out, "race_overlaps_total", "Overlaps of a race, in turns that ended.");
    vec_for_each (race, &shown) {
        AUTO_FREE char *id = xasprintf("%016" PRIx64, race->key.id);
        write_sample(family,
                     LABELS("id", id, "verdict", verdict_name(race->best.verdict), "executable",
                            executable_label(race)),
                     race->overlaps);
    }
    vec_free(&shown);
}

static void write_races(FILE *out, const known_vec *races)
{
    size_t counts[VERDICT_CONFIRMED + 1] = {0}, unannounced = 0;
    vec_for_each (race, races) {
        counts[race->best.verdict]++;
        unannounced += !race->announced;
    }
    struct family family = begin_family(out, "races", "Distinct races on this node.");
    for (size_t verdict = 0; verdict < ARRAY_SIZE(counts); verdict++)
        write_sample(family, LABELS("verdict", verdict_name(verdict)), counts[verdict]);
    write_single(out, "races_unannounced", unannounced, "Races that wait for standard output.");
    write_each_race(out, races);
}

static void write_coverage(FILE *out, const struct totals *totals)
{
    struct family family =
        begin_family(out, "coverage_stores", "Stores of a build, as of its last turn.");
    vec_for_each (build, &totals->builds) {
#define WRITE_STORES(state)                                                                    \
    write_sample(                                                                              \
        family,                                                                                \
        LABELS("executable", build->executable, "build_id", build->build_id, "state", #state), \
        build->stats.stores_##state)
        WRITE_STORES(known);
        WRITE_STORES(probed);
        WRITE_STORES(run);
        WRITE_STORES(held);
#undef WRITE_STORES
    }
}

static void write_turns(FILE *out, const struct scheduler *scheduler)
{
    static const char *const names[TURN_OUTCOME_COUNT] = {
        [TURN_SAMPLED] = "sampled",
        [TURN_REFUSED] = "refused",
        [TURN_FAILED] = "failed",
    };

    const struct totals *totals = &scheduler->totals;
    write_single(out, "targets", scheduler->targets, "Processes that match a rule.");
    write_single(out, "targets_attached", scheduler->turns.count, "Turns that are running.");
    struct family family = begin_family(out, "turns_total", "Turns that have ended.");
    for (size_t outcome = 0; outcome < TURN_OUTCOME_COUNT; outcome++)
        write_sample(family, LABELS("outcome", names[outcome]), totals->outcomes[outcome]);
    write_single(out, "turns_without_uprobes_total", totals->without_uprobes,
                 "Turns that fell back on debug registers, which find fewer races.");
    write_single(out, "holds_total", totals->holds, "Times that a thread was held.");
    write_single(out, "events_lost_total", totals->events_lost,
                 "Events that a sampler had no room for.");
    write_coverage(out, totals);
}

static void write_budget(FILE *out, const struct node_budget *budget)
{
    static const char *const names[EXPENSE_COUNT] = {
        [EXPENSE_AGENT] = "agent",
        [EXPENSE_LOADING] = "loading",
        [EXPENSE_SAMPLING] = "sampling",
    };

    write_single(out, "budget_seconds_total", seconds(budget->earned_ns),
                 "What the node's budget has earned.");
    struct family family = begin_family(out, "cost_seconds_total", "What was spent of the budget.");
    for (size_t expense = 0; expense < EXPENSE_COUNT; expense++)
        write_sample(family, LABELS("part", names[expense]), seconds(budget->spent_ns[expense]));
}

static size_t count_pods(const struct pods *pods)
{
    size_t count = 0;
    vec_for_each (container, &pods->containers) {
        const struct pod_container *first = pods->containers.items;
        while (strcmp(first->pod_uid, container->pod_uid) != 0)
            first++;
        count += first == container;
    }
    return count;
}

void metrics_write(FILE *out, const struct metrics_source *source)
{
    const struct scheduler *scheduler = source->scheduler;
    write_races(out, &scheduler->archive->races);
    write_turns(out, scheduler);
    write_budget(out, &scheduler->budget);
    write_single(out, "log_lines_lost_total", log_lines_lost(),
                 "Lines that standard error did not take.");
    write_single(out, "storage_bytes", archive_size(scheduler->archive),
                 "The size of the recordings and the coverage.");
    write_single(out, "storage_full", scheduler->lacks_room, "1 while sampling waits for room.");
    write_single(out, "config_ok", source->config_ok, "0 if the last reload was refused.");
    if (!source->kubernetes)
        return;
    write_single(out, "kubernetes_connected", kubernetes_is_connected(source->kubernetes),
                 "0 while the API server is away.");
    write_single(out, "kubernetes_pods", count_pods(kubernetes_pods(source->kubernetes)),
                 "Labelled pods on this node that have a container.");
}
