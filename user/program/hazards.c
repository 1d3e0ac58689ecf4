#include "program/hazards.h"

#include <linux/rseq.h>

#include "base/util.h"
#include "runtime/references.h"

#define BREAKPOINT 0xcc
#define HOOKED_BYTES 16 /* the longest jump has 14 */

/*
 * A uprobe runs the file's copy of its instruction, and puts that copy back when it goes. Code that
 * has been relocated, hot-patched or probed by someone else would be undone.
 */
static bool differs_from_file(const struct process *process, const struct module *module,
                              const struct function *function, const uint8_t *code)
{
    AUTO_FREE uint8_t *live = xcalloc(function->size, 1);
    return !process_read(process, function->start + module->bias, live, function->size) ||
           memcmp(live, code, function->size) != 0;
}

/* Our own probes may stand nearby, or still be on their way out. */
bool store_is_patched(const struct process *process, const struct store *store)
{
    const struct module *module = store->module;
    const struct function *function = &module->functions[store->function];
    uint64_t probe = store->address - store->lead;
    uint64_t start = probe - MIN(probe - function->start, LONGEST_INSTRUCTION);
    size_t size = MIN(probe + LONGEST_INSTRUCTION, function->start + function->size) - start;
    const uint8_t *code = image_bytes(module->image, start, size);
    uint8_t live[2 * LONGEST_INSTRUCTION];
    if (!process_read(process, start + module->bias, live, size))
        return true;
    for (size_t i = 0; i < size; i++) {
        if (live[i] != code[i] && live[i] != BREAKPOINT)
            return true;
    }
    return false;
}

void hazards_mark_hookable(struct module *module, bool is_loading)
{
    reference_vec pointers = {0};
    if (module->is_executable && (is_loading || image_imports(module->image, "dlopen")))
        references_find_function_pointers(module->image, &pointers);
    vec_for_each (pointer, &pointers) {
        const struct function *function = image_function_at(module->image, pointer->target);
        module->entries[function - module->functions].hookable_bytes = HOOKED_BYTES;
    }
    vec_free(&pointers);
}

/* A function enters a restartable sequence by handing the kernel the address of its descriptor. */
static bool names_rseq_descriptor(const struct process *process, const struct module *module,
                                  const struct function *function, const struct scan *scan)
{
    vec_for_each (constant, &scan->constants) {
        struct rseq_cs descriptor;
        if (*constant % _Alignof(struct rseq_cs) == 0 &&
            image_bytes(module->image, *constant, sizeof(descriptor)) &&
            process_read(process, *constant + module->bias, &descriptor, sizeof(descriptor)) &&
            descriptor.version == 0 &&
            descriptor.start_ip - module->bias - function->start < function->size)
            return true;
    }
    return false;
}

/* A store that runs out of line has left its sequence, and commits even after a preemption. */
static bool has_rseq(const struct process *process, const struct module *module,
                     const struct function *function, const uint8_t *code, const struct scan *scan)
{
    const uint32_t abort_signature = 0x53053053;
    return image_has_rseq_in(module->image, function->start, function->size) ||
           memmem(code, function->size, &abort_signature, sizeof(abort_signature)) ||
           names_rseq_descriptor(process, module, function, scan);
}

bool function_is_hazardous(const struct process *process, const struct module *module,
                           const struct function *function, const struct scan *scan)
{
    const uint8_t *code = image_bytes(module->image, function->start, function->size);
    return differs_from_file(process, module, function, code) ||
           (!function->is_go && has_rseq(process, module, function, code, scan));
}
