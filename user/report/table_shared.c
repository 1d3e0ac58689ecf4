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

static void add_row(struct grid *grid, const struct spot *spot)
{
    grid_add(grid, INK_PLAIN, "%s", spot->rate > 0 ? figure_rate(spot->rate).text : "-");
    grid_add(grid, INK_PLAIN, "%" PRIu32, spot->threads);
    grid_add(grid, INK_PLAIN, "%" PRIu64, spot->holds);
    grid_add(grid, INK_PLAIN, "%" PRIu64, spot_quiet_holds(spot));
    if (spot->race_id)
        grid_add(grid, verdict_ink(spot->verdict), "%s", verdict_name(spot->verdict));
    else
        grid_add(grid, INK_PLAIN, "%s", spot_is_shared(spot) ? "shared" : "only held");
    grid_add(grid, INK_PLAIN, "0x%" PRIx64 "%s", spot->address,
             spot->has_more_addresses ? "+" : "");
    grid_add(grid, INK_PLAIN, "%s", spot->variable ?: "-");
}

static void write_users(FILE *out, const struct format_options *options, const struct spot *spot,
                        enum access_kind kind)
{
    vec_for_each (user, &spot->users) {
        if (user->kind == kind)
            table_write_frame(out, options,
                              kind == ACCESS_WRITE ? "            writer  "
                                                   : "            reader  ",
                              &user->frame);
    }
}

void table_write_spots(FILE *out, const struct digest *digest, const struct format_options *options)
{
    if (!digest->spots.count) {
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
    vec_for_each (spot, &digest->spots)
        add_row(&grid, spot);
    grid_write_heading(out, &grid);
    vec_for_each (spot, &digest->spots) {
        grid_write_row(out, &grid, spot - digest->spots.items);
        write_users(out, options, spot, ACCESS_WRITE);
        write_users(out, options, spot, ACCESS_READ);
    }
    grid_free(&grid);
    table_write_comment(out, options, legend);
}
