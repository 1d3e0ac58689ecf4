/* Turns a log into lines, without colours, odd blanks or the wrapping of `go test -json`. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

/*
 * A log has a stream of plain lines, and one for each package in its JSON; they come one after
 * another. A stream's last line had no newline, and is mostly empty. The visitor may change a line,
 * and point into it until it returns from the stream's last.
 */
typedef void log_visitor(void *context, char *line, bool is_last);

/* An empty file is an error, and so is one of more than `max_bytes`. */
struct error *log_lines_read(FILE *file, const char *name, size_t max_bytes, log_visitor *visit,
                             void *context);
