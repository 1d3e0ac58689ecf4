#include "report/table_grid.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/util.h"

#define GAP 2
#define WIDEST_PADDED 60 /* off a terminal, one long name pushes only its own row out */
#define ELLIPSIS ".."

static const char *begin_ink(const struct format_options *options, enum ink ink)
{
    static const char *const codes[] = {[INK_PLAIN] = "",
                                        [INK_RED] = "\033[31m",
                                        [INK_YELLOW] = "\033[33m",
                                        [INK_FAINT] = "\033[2m"};
    return options->colour ? codes[ink] : "";
}

static const char *end_ink(const struct format_options *options, enum ink ink)
{
    return options->colour && ink != INK_PLAIN ? "\033[m" : "";
}

enum ink verdict_ink(enum verdict verdict)
{
    return verdict == VERDICT_CONFIRMED ? INK_RED : INK_YELLOW;
}

static bool starts_character(char byte)
{
    return (byte & 0xc0) != 0x80;
}

static unsigned count_characters(const char *text)
{
    unsigned count = 0;
    for (; *text; text++)
        count += starts_character(*text);
    return count;
}

static const char *last_characters(const char *text, unsigned count)
{
    const char *start = text + strlen(text);
    while (count && start > text)
        count -= starts_character(*--start);
    return start;
}

void grid_add(struct grid *grid, enum ink ink, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *text = xvasprintf(format, args);
    va_end(args);
    vec_push(&grid->cells, (struct cell){escape_text(text), ink});
}

static const char *without_import_path(const char *name)
{
    const char *slash = memrchr(name, '/', strcspn(name, "([<: "));
    return slash && slash[1] ? slash + 1 : name;
}

void grid_add_symbol(struct grid *grid, const struct frame *frame)
{
    const char *name = frame->function;
    if (name)
        grid_add(grid, INK_PLAIN, "%s", grid->options->width ? without_import_path(name) : name);
    else
        grid_add(grid, INK_PLAIN, "0x%" PRIx64,
                 frame->module ? frame->module_address : frame->address);
}

/* False if none can spare a character. */
static bool narrow_widest_name(struct grid *grid)
{
    struct column *widest = NULL;
    for (struct column *column = grid->columns; column < grid->columns + grid->column_count;
         column++) {
        if (column->kind == COLUMN_NAME && !column->is_hidden &&
            column->width > strlen(column->title) && (!widest || column->width > widest->width))
            widest = column;
    }
    if (widest)
        widest->width--;
    return widest;
}

/* Gives each column the width that it wants, and returns that of a row. */
static unsigned measure(struct grid *grid)
{
    unsigned limit = grid->options->width, total = 0;
    for (size_t i = 0; i < grid->column_count; i++) {
        struct column *column = &grid->columns[i];
        column->width = strlen(column->title);
        for (size_t cell = i; cell < grid->cells.count; cell += grid->column_count)
            column->width = MAX(column->width, count_characters(grid->cells.items[cell].text));
        column->width = MIN(column->width, limit ? MAX(limit, WIDEST_PADDED) : WIDEST_PADDED);
        total += column->is_hidden ? 0 : GAP + column->width;
    }
    return total;
}

bool grid_fits(struct grid *grid)
{
    return !grid->options->width || measure(grid) <= grid->options->width;
}

static void lay_out(struct grid *grid)
{
    unsigned limit = grid->options->width, total = measure(grid);
    while (limit && total > limit && narrow_widest_name(grid))
        total--;
}

/* `owed` is the padding after the last cell, which the end of a line does without. */
static void write_cell(FILE *out, const struct format_options *options, const struct column *column,
                       struct cell cell, unsigned *owed)
{
    unsigned length = count_characters(cell.text);
    bool is_cut = options->width && column->kind == COLUMN_NAME && length > column->width;
    const char *text =
        is_cut ? last_characters(cell.text, column->width - strlen(ELLIPSIS)) : cell.text;
    unsigned padding = column->width - MIN(length, column->width);
    bool is_number = column->kind == COLUMN_NUMBER;

    fprintf(out, "%*s%s%s%s%s", *owed + (is_number ? padding : 0), "", begin_ink(options, cell.ink),
            is_cut ? ELLIPSIS : "", text, end_ink(options, cell.ink));
    *owed = GAP + (is_number ? 0 : padding);
}

static void write_heading_line(FILE *out, const struct grid *grid, bool is_rule)
{
    fprintf(out, "%s#", begin_ink(grid->options, INK_FAINT));
    unsigned owed = GAP - 1;
    for (size_t i = 0; i < grid->column_count; i++) {
        const struct column *column = &grid->columns[i];
        AUTO_FREE char *rule = memset(xcalloc(column->width + 1, 1), '.', column->width);
        struct cell cell = {is_rule ? rule : (char *)column->title, INK_PLAIN};
        if (!column->is_hidden)
            write_cell(out, grid->options, column, cell, &owed);
    }
    fprintf(out, "%s\n", end_ink(grid->options, INK_FAINT));
}

void grid_write_heading(FILE *out, struct grid *grid)
{
    lay_out(grid);
    table_write_comment(out, grid->options, "\n");
    write_heading_line(out, grid, false);
    write_heading_line(out, grid, true);
}

void grid_write_row(FILE *out, const struct grid *grid, size_t row)
{
    unsigned owed = GAP;
    for (size_t i = 0; i < grid->column_count; i++) {
        if (!grid->columns[i].is_hidden)
            write_cell(out, grid->options, &grid->columns[i],
                       grid->cells.items[row * grid->column_count + i], &owed);
    }
    fputc('\n', out);
}

void grid_free(struct grid *grid)
{
    vec_for_each (cell, &grid->cells)
        free(cell->text);
    vec_free(&grid->cells);
}

void table_write_comment(FILE *out, const struct format_options *options, const char *lines)
{
    while (*lines) {
        int length = strcspn(lines, "\n");
        fprintf(out, "%s#%s%.*s%s\n", begin_ink(options, INK_FAINT), length ? " " : "", length,
                lines, end_ink(options, INK_FAINT));
        lines += length + (lines[length] == '\n');
    }
}

static char *name_place(const struct format_options *options, const struct frame *frame)
{
    if (frame->file)
        return xasprintf("%s:%" PRIu32, options->width ? basename(frame->file) : frame->file,
                         frame->line);
    if (frame->module)
        return xasprintf("%s+0x%" PRIx64, frame_module_name(frame), frame->module_address);
    return xasprintf("0x%" PRIx64, frame->address);
}

void table_write_frame(FILE *out, const struct format_options *options, const char *lead,
                       const struct frame *frame)
{
    AUTO_FREE char *raw_place = name_place(options, frame);
    AUTO_FREE char *place = escape_text(raw_place);
    const char *name = frame->function ?: "??";
    AUTO_FREE char *function = escape_text(options->width ? without_import_path(name) : name);
    fprintf(out, "%s%s  %s%s%s%s\n", lead, function, begin_ink(options, INK_FAINT), place,
            frame->inlined ? " (inlined)" : "", end_ink(options, INK_FAINT));
}
