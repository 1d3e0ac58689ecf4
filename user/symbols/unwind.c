#include "symbols/unwind.h"

#include "base/util.h"
#include "symbols/dwarf/cfi.h"
#include "symbols/go/go_image.h"
#include "symbols/image_parts.h"

#define WORD sizeof(uint64_t)

/* Where Go's stacks begin. */
static const char *const go_outermost[] = {
    "runtime.goexit", "runtime.mstart", "runtime.rt0_go", "runtime.mcall", "runtime.morestack",
};

/* These switch or realign the stack, or the kernel calls them, so frame sizes find no caller. */
static const char *const go_stack_switchers[] = {
    "gogo",
    "racecall",
    "runtime.asmcgocall",
    "runtime.asmcgocall_no_g",
    "runtime.callCgoMmap",
    "runtime.callCgoMunmap",
    "runtime.callCgoSigaction",
    "runtime.cgocallback",
    "runtime.clone",
    "runtime.gogo",
    "runtime.nanotime1",
    "runtime.sigfwd",
    "runtime.sigtramp",
    "runtime.switchToCrashStack0",
    "runtime.systemstack",
    "runtime.vgetrandom1",
    "runtime.walltime",
    "runtime.walltime1",
    "time.now",
};

static bool is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

static enum unwind_result go_step(const struct go_image *go, const struct function *function,
                                  uint64_t address, struct unwind_state *state)
{
    if (is_among(function->name, go_outermost, ARRAY_SIZE(go_outermost)))
        return UNWIND_OUTERMOST;
    uint32_t size;
    if (is_among(function->name, go_stack_switchers, ARRAY_SIZE(go_stack_switchers)) ||
        !go_image_frame_size(go, address, &size))
        return UNWIND_STUCK;

    uint64_t return_slot = state->registers[UNWIND_SP] + size, caller;
    if (!stack_read(state, return_slot, &caller))
        return UNWIND_STUCK;
    if (caller == 0)
        return UNWIND_OUTERMOST;
    if (size >= WORD)
        stack_read(state, return_slot - WORD, &state->registers[UNWIND_BP]);
    state->registers[UNWIND_IP] = caller;
    state->ip_is_return = true;
    state->registers[UNWIND_SP] = return_slot + WORD;
    return UNWIND_STEPPED;
}

enum unwind_result unwind_step(struct image *image, uint64_t address, struct unwind_state *state)
{
    const struct function *function = image_function_at(image, address);
    if (function && function->is_go)
        return go_step(image->go, function, address, state);

    if (!image->tried_cfi)
        image->cfi = dwarf_getcfi_elf(image->file.elf);
    image->tried_cfi = true;
    return image->cfi ? cfi_step(image->cfi, address, state) : UNWIND_STUCK;
}
