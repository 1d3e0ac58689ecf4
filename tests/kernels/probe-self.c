/*
 * Puts a uprobe on a store of its own, in the legacy encoding and then in VEX, and prints whether
 * the kernel kept or dropped each. This is why racewatch probes only what is on an allow-list.
 */
#include "uprobe-self.h"

/* A function of (uint64_t *to, double value), which begins with its store. */
#define STORE_FUNCTION(name, instruction)  \
    void name(uint64_t *to, double value); \
    __asm__(".pushsection .text\n" #name ": " instruction " %xmm0, (%rdi)\nret\n.popsection")

STORE_FUNCTION(store_legacy, "movdqu");
STORE_FUNCTION(store_vex, "vmovdqu");

extern const char file_start[] __asm__("__executable_start");

static const char *fate_of(void (*store)(uint64_t *, double))
{
    int probe = uprobe_self("/proc/self/exe", (uintptr_t)store - (uintptr_t)file_start);
    if (probe < 0)
        return "refused";
    uint64_t cell[2] = {0};
    store(cell, 1);
    require_one_hit(probe);
    close(probe);
    return cell[0] ? "kept" : "dropped";
}

int main(void)
{
    printf("legacy store: %s\n", fate_of(store_legacy));
    printf("VEX store: %s\n", __builtin_cpu_supports("avx") ? fate_of(store_vex) : "not run");
    return 0;
}
