/* Rows of aligned columns under a heading, laid out as by `perf report --stdio`. */
#pragma once

#include "report/formats.h"

enum ink {
    INK_PLAIN,
    INK_RED,
    INK_YELLOW,
    INK_FAINT,
};

enum column_kind {
    COLUMN_NUMBER,
    COLUMN_WORD,
    COLUMN_NAME, /* loses its start where the terminal is too narrow */
};

struct column {
    const char *title;
    enum column_kind kind;
    bool is_hidden;
    unsigned width;
};

struct cell {
    char *text;
    enum ink ink;
};

/* Start with all but `cells` set. Add every cell, row by row, before writing the heading. */
struct grid {
    const struct format_options *options;
    struct column *columns;
    size_t column_count;
    VEC(struct cell) cells;
};

/* The text is escaped. */
void grid_add(struct grid *grid, enum ink ink, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The frame's function, or else its address. On a terminal, without Go's import path. */
void grid_add_symbol(struct grid *grid, const struct frame *frame);

/* Whether the terminal has room for every name. */
bool grid_fits(struct grid *grid);
void grid_write_heading(FILE *out, struct grid *grid);
void grid_write_row(FILE *out, const struct grid *grid, size_t row);
void grid_free(struct grid *grid);

/* Each of the lines, which are safe already, after a `#`. */
void table_write_comment(FILE *out, const struct format_options *options, const char *lines);
/* A function and its line, after `lead`. */
void table_write_frame(FILE *out, const struct format_options *options, const char *lead,
                       const struct frame *frame);
enum ink verdict_ink(enum verdict verdict);
