/* Writes lines from a thread of its own, so that a reader that stalls cannot stall the agent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct line_writer;

struct error *line_writer_open(int fd, struct line_writer **opened);
/* Gives up on whatever is not written within a second. NULL is fine. */
void line_writer_close(struct line_writer *writer);

/* Takes the line, which ends in a newline. It is lost if many wait already. */
void line_writer_put(struct line_writer *writer, char *line);
/* Whether every line is written or lost, within `patience_ns`. */
bool line_writer_drain(struct line_writer *writer, int64_t patience_ns);
/* Lines that found no room, or whose write failed. */
uint64_t line_writer_lost(struct line_writer *writer);
