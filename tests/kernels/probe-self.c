/*
 * Puts a uprobe on a store of its own, in the legacy encoding and then in VEX, and prints whether
 * the kernel kept or dropped each. This is why racewatch probes only what is on an allow-list.
 */
#include "../targets/c/target.h"

#include "probe/perf_event.h"

/* A function of (uint64_t *to, double value), which begins with its store. */
#define STORE_FUNCTION(name, instruction)  \
    void name(uint64_t *to, double value); \
    __asm__(".pushsection .text\n" #name ": " instruction " %xmm0, (%rdi)\nret\n.popsection")

STORE_FUNCTION(store_legacy, "movdqu");
STORE_FUNCTION(store_vex, "vmovdqu");

extern const char file_start[] __asm__("__executable_start");

static unsigned uprobe_event_type(void)
{
    char text[16];
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "re");
    require(file && fgets(text, sizeof(text), file), "this kernel has no uprobe events");
    fclose(file);
    return strtoul(text, NULL, 10);
}

static const char *fate_of(void (*store)(uint64_t *, double))
{
    struct perf_event_attr attributes = {
        .type = uprobe_event_type(),
        .size = sizeof(attributes),
        .uprobe_path = (uintptr_t) "/proc/self/exe",
        .probe_offset = (uintptr_t)store - (uintptr_t)file_start,
    };
    int probe = perf_event_open_on(&attributes, getpid(), -1);
    if (probe < 0)
        return "refused";
    uint64_t cell[2] = {0}, hits = 0;
    store(cell, 1);
    require(read(probe, &hits, sizeof(hits)) > 0 && hits == 1, "the probe was not hit");
    close(probe);
    return cell[0] ? "kept" : "dropped";
}

int main(void)
{
    printf("legacy store: %s\n", fate_of(store_legacy));
    printf("VEX store: %s\n", __builtin_cpu_supports("avx") ? fate_of(store_vex) : "not run");
    return 0;
}
