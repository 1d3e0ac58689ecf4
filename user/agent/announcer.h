/*
 * Prints one line for each new race. A race counts as announced only once its line is written, and
 * the line is made from the recording only when its time has come, so waiting takes no memory.
 */
#pragma once

#include "agent/archive.h"

struct announcer;

struct error *announcer_open(int fd, struct archive *archive, struct announcer **opened);
void announcer_close(struct announcer *announcer);

/* Prints what it can in a moment. */
void announcer_step(struct announcer *announcer, int64_t now_ns);
