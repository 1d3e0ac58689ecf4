/* Reading the ring of a perf event. */
#pragma once

#include <linux/perf_event.h>

#include "base/util.h"

/* Copies `size` bytes from `position` on, which may wrap around the ring's end. */
static inline void perf_ring_copy(const struct perf_event_mmap_page *ring, uint64_t position,
                                  void *out, size_t size)
{
    const char *data = (const char *)ring + ring->data_offset;
    size_t offset = position % ring->data_size, before_wrap = MIN(size, ring->data_size - offset);
    memcpy(out, data + offset, before_wrap);
    memcpy((char *)out + before_wrap, data, size - before_wrap);
}
