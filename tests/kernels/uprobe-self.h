/* A uprobe that a test program puts in its own code. */
#pragma once

#include "../targets/c/target.h"

#include "probe/perf_event.h"

/* Returns a descriptor that counts the hits, or -1 if the kernel refuses the instruction. */
static inline int uprobe_self(const char *path, uint64_t offset)
{
    char type[16];
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
    require(file && fgets(type, sizeof(type), file), "this kernel has no uprobe events");
    fclose(file);
    struct perf_event_attr attributes = {
        .type = strtoul(type, NULL, 10),
        .size = sizeof(attributes),
        .uprobe_path = (uintptr_t)path,
        .probe_offset = offset,
    };
    return perf_event_open_on(&attributes, getpid(), -1);
}

static inline void require_one_hit(int probe)
{
    uint64_t hits = 0;
    require(read(probe, &hits, sizeof(hits)) > 0 && hits == 1, "the probe was not hit");
}
