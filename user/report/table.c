/* Races ranked one to a row, as in `perf report --stdio`. */
#include <inttypes.h>
#include <limits.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/summary.h"
#include "report/table_grid.h"
#include "report/table_shared.h"
#include "report/text.h"

#define INDENT "          "
#define SHORT_ID 8 /* the digits of a race's or a build's id that a terminal gets */

static void add_race(struct grid *grid, const struct digest *digest, const struct finding *finding,
                     double total)
{
    const struct race *race = &finding->race;
    const struct frame *held = access_top(&race->accesses[1]);
    AUTO_FREE char *id = xasprintf("%016" PRIx64, race->id);
    enum ink ink = verdict_ink(race->verdict);

    grid_add(grid, ink, "%.2f%%", total > 0 ? 100 * (race->count / total) : 0);
    grid_add(grid, INK_PLAIN, "%" PRIu64, race->count);
    grid_add(grid, INK_PLAIN, "%zu", digest_count_hosts(digest, finding));
    grid_add(grid, ink, "%s", verdict_name(race->verdict));
    grid_add(grid, INK_PLAIN, "%.*s", grid->options->width ? SHORT_ID : INT_MAX, id);
    grid_add(grid, INK_PLAIN, "%s", race_variable(race) ?: "-");
    grid_add_symbol(grid, held);
    grid_add_symbol(grid, access_top(&race->accesses[0]));
    grid_add(grid, INK_PLAIN, "%s", frame_module_name(held) ?: "-");
}

static void write_stack(FILE *out, const struct format_options *options, const char *lead,
                        const frame_vec *stack)
{
    vec_for_each (frame, stack)
        table_write_frame(out, options, lead, frame);
}

static void write_branch(FILE *out, const struct format_options *options,
                         const struct access *access, bool is_held)
{
    const char *lead = is_held ? INDENT "|    " : INDENT "     ";
    escape_print_line(
        out, INDENT "%s--%s%s by %s %" PRIu64 "%s%s", is_held ? "|" : "`", is_held ? "held " : "",
        access_kind_name(access->kind), access->goroutine ? "goroutine" : "thread",
        access->goroutine ?: access->thread, access->via ? " via " : "", access->via ?: "");
    write_stack(out, options, lead, &access->stack);
    if (access->created_at.count) {
        fprintf(out, "%.*screated at\n", (int)strlen(lead) - 2, lead);
        write_stack(out, options, lead, &access->created_at);
    }
}

static void write_call_graph(FILE *out, const struct digest *digest, const struct finding *finding,
                             const struct format_options *options)
{
    for (int side = 1; side >= 0; side--) {
        fputs(INDENT "|\n", out);
        write_branch(out, options, &finding->race.accesses[side], side == 1);
    }
    if (finding->race.reason)
        escape_print_line(out, INDENT "Not confirmed: %s", finding->race.reason);
    if (digest->origins.count > 1)
        text_write_occurrences(out, INDENT, digest, finding);
    fputc('\n', out);
}

static void write_symbols(FILE *out, const struct race *race, const struct format_options *options)
{
    table_write_frame(out, options, INDENT "held   ", access_top(&race->accesses[1]));
    table_write_frame(out, options, INDENT "other  ", access_top(&race->accesses[0]));
}

static void write_races(FILE *out, const struct digest *digest,
                        const struct format_options *options)
{
    enum {
        HELD = 6,
        OTHER
    };
    struct column columns[] = {
        {.title = "Share"},
        {.title = "Count"},
        {.title = "Hosts", .is_hidden = digest->origins.count == 1},
        {.title = "Verdict", .kind = COLUMN_WORD},
        {.title = "Id", .kind = COLUMN_WORD},
        {.title = "Variable", .kind = COLUMN_NAME},
        [HELD] = {.title = "Held", .kind = COLUMN_NAME},
        [OTHER] = {.title = "Other", .kind = COLUMN_NAME},
        {.title = "Module", .kind = COLUMN_NAME},
    };
    struct grid grid = {options, columns, ARRAY_SIZE(columns), {0}};
    double total = 0;
    vec_for_each (finding, &digest->findings)
        total += finding->race.count;
    vec_for_each (finding, &digest->findings)
        add_race(&grid, digest, finding, total);

    /* Two whole names under the row say more than two stumps in it. */
    bool is_stacked = !grid_fits(&grid);
    columns[HELD].is_hidden = columns[OTHER].is_hidden = is_stacked;
    grid_write_heading(out, &grid);
    vec_for_each (finding, &digest->findings) {
        grid_write_row(out, &grid, finding - digest->findings.items);
        if (options->call_graphs)
            write_call_graph(out, digest, finding, options);
        else if (is_stacked)
            write_symbols(out, &finding->race, options);
    }
    grid_free(&grid);
}

static void add_process(struct grid *grid, const struct run_info *info, size_t races)
{
    grid_add(grid, INK_PLAIN, "%zu", races);
    grid_add(grid, INK_PLAIN, "%s", info->host ?: "-");
    grid_add(grid, INK_PLAIN, "%s%s%s", info->pod_namespace ?: "", info->pod_namespace ? "/" : "",
             info->pod ?: "-");
    grid_add(grid, INK_PLAIN, "%s", info->container ?: "-");
    grid_add(grid, INK_PLAIN, "%" PRIu32, info->pid);
    grid_add(grid, INK_PLAIN, "%.*s", grid->options->width ? SHORT_ID : INT_MAX,
             info->build_id ?: "-");
    grid_add(grid, INK_PLAIN, "%s", info->executable ?: "-");
}

static void write_processes(FILE *out, const struct digest *digest,
                            const struct format_options *options)
{
    bool any_pod = false, any_container = false;
    vec_for_each (origin, &digest->origins) {
        any_pod |= origin->info.pod != NULL;
        any_container |= origin->info.container != NULL;
    }
    struct column columns[] = {
        {.title = "Races"},
        {.title = "Host", .kind = COLUMN_NAME},
        {.title = "Pod", .kind = COLUMN_NAME, .is_hidden = !any_pod},
        {.title = "Container", .kind = COLUMN_NAME, .is_hidden = !any_container},
        {.title = "Pid"},
        {.title = "Build", .kind = COLUMN_WORD},
        {.title = "Executable", .kind = COLUMN_NAME},
    };
    struct grid grid = {options, columns, ARRAY_SIZE(columns), {0}};
    AUTO_FREE size_t *races = xcalloc(digest->origins.count, sizeof(*races));
    vec_for_each (finding, &digest->findings) {
        vec_for_each (occurrence, &finding->occurrences)
            races[occurrence->origin]++;
    }
    for (size_t i = 0; i < digest->origins.count; i++)
        add_process(&grid, &digest->origins.items[i].info, races[i]);

    grid_write_heading(out, &grid);
    for (size_t i = 0; i < digest->origins.count; i++)
        grid_write_row(out, &grid, i);
    grid_free(&grid);
}

static struct error *write_summary(FILE *out, const struct digest *digest,
                                   const struct format_options *options)
{
    AUTO_FREE char *summary = NULL;
    size_t size;
    FILE *memory = open_memstream(&summary, &size);
    if (!memory)
        return error_from_errno("cannot build the table");
    summary_write_brief(memory, digest);
    if (fclose(memory))
        return error_from_errno("cannot build the table");
    table_write_comment(out, options, summary);
    return NULL;
}

struct error *table_write(FILE *out, const struct digest *digest,
                          const struct format_options *options)
{
    TRY(write_summary(out, digest, options));
    if (options->shared) {
        table_write_shared_variables(out, digest, options);
        return NULL;
    }
    if (digest->findings.count)
        write_races(out, digest, options);
    if (digest->origins.count > 1)
        write_processes(out, digest, options);
    if (digest->findings.count && options->width && !options->call_graphs)
        table_write_comment(out, options,
                            "\n-g shows the stacks, and --format text --id ID all of one race.\n");
    return NULL;
}
