/* Writes lines from a thread of its own, so that a reader that stalls cannot stall the agent. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct outlet;

struct error *outlet_open(int fd, struct outlet **opened);
/* Gives up on whatever is not written within a second. NULL is fine. */
void outlet_close(struct outlet *outlet);

/* Takes the line, which ends in a newline. It is lost if many wait already. */
void outlet_put(struct outlet *outlet, char *line);
/* Whether every line is written or lost, within `patience_ns`. */
bool outlet_drain(struct outlet *outlet, int64_t patience_ns);
/* Lines that found no room, or whose write failed. */
uint64_t outlet_lost(struct outlet *outlet);
