/* The agent's messages on stderr. Between log_open() and log_close() they never block. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct error *log_open(void);
void log_close(void);

/* Escapes all of it, and adds the prefix and a newline. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The same, for what may come up at every turn: a line is repeated only after an hour. */
void log_seldom(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Frees the error. NULL is fine. */
void log_error(struct error *error);
uint64_t log_lines_lost(void);
