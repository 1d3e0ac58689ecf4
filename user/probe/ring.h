/* The reading end of a BPF ring buffer. One thread uses it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct ring;

typedef void ring_handler(void *context, const void *record);

/* With no handler, records are thrown away: the ring is only a doorbell. */
struct error *ring_open(int map, ring_handler *handler, void *context, struct ring **opened);
void ring_close(struct ring *ring);

void ring_drain(struct ring *ring);
/* Drains a ring that poll() has found readable. */
void ring_answer(struct ring *ring);
/* Waits for a record, for `stop_fd` to be readable, or for the timeout (if >= 0); then drains. */
void ring_wait(struct ring *ring, int stop_fd, int64_t timeout_ns);
