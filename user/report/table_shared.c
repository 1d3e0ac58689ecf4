#include "report/table_shared.h"

#include <inttypes.h>

#include "base/util.h"
#include "report/figures.h"
#include "report/table_grid.h"

static const char legend[] =
    "\n"
    "Writes/s is a rough estimate, and low for a tight loop, which a probe slows.\n"
    "Alone counts the holds in which no other thread came. Only stores are probed,\n"
    "so a reader shows only if it came during a hold, which a lock prevents.\n"
    "An address with a + stands for several, such as one field of many objects.\n";

static void add_row(struct grid *grid, const struct shared_variable *shared)
{
    grid_add(grid, INK_PLAIN, "%s", shared->rate > 0 ? figure_rate(shared->rate).text : "-");
    grid_add(grid, INK_PLAIN, "%" PRIu32, shared->threads);
    grid_add(grid, INK_PLAIN, "%" PRIu64, shared->holds);
    grid_add(grid, INK_PLAIN, "%" PRIu64, shared_variable_quiet_holds(shared));
    if (shared->race_id)
        grid_add(grid, verdict_ink(shared->verdict), "%s", verdict_name(shared->verdict));
    else
        grid_add(grid, INK_PLAIN, "%s", shared_variable_is_shared(shared) ? "shared" : "only held");
    grid_add(grid, INK_PLAIN, "0x%" PRIx64 "%s", shared->address,
             shared->has_more_addresses ? "+" : "");
    grid_add(grid, INK_PLAIN, "%s", shared->variable ?: "-");
}

static void write_users(FILE *out, const struct format_options *options,
                        const struct shared_variable *shared, enum access_kind kind)
{
    vec_for_each (user, &shared->users) {
        if (user->kind == kind)
            table_write_frame(out, options,
                              kind == ACCESS_WRITE ? "            writer  "
                                                   : "            reader  ",
                              &user->frame);
    }
}

void table_write_shared_variables(FILE *out, const struct digest *digest,
                                  const struct format_options *options)
{
    if (!digest->variables.count) {
        table_write_comment(
            out, options, "\nNo shared address to show. `record` saves them only when it ends.\n");
        return;
    }
    struct column columns[] = {
        {.title = "Writes/s"},
        {.title = "Threads"},
        {.title = "Holds"},
        {.title = "Alone"},
        {.title = "Verdict", .kind = COLUMN_WORD},
        {.title = "Address", .kind = COLUMN_WORD},
        {.title = "Variable", .kind = COLUMN_NAME},
    };
    struct grid grid = {options, columns, ARRAY_SIZE(columns), {0}};
    vec_for_each (shared, &digest->variables)
        add_row(&grid, shared);
    grid_write_heading(out, &grid);
    vec_for_each (shared, &digest->variables) {
        grid_write_row(out, &grid, shared - digest->variables.items);
        write_users(out, options, shared, ACCESS_WRITE);
        write_users(out, options, shared, ACCESS_READ);
    }
    grid_free(&grid);
    table_write_comment(out, options, legend);
}
