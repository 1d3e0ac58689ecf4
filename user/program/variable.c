#include "program/variable.h"

#include <inttypes.h>

#include "base/pattern.h"
#include "base/util.h"
#include "symbols/names.h"

static struct error *find_symbol(const char *name, const module_vec *modules, uint64_t *address,
                                 uint64_t *size)
{
    struct suggestions suggestions = {.wanted = name};
    *address = 0;
    vec_for_each (each, modules) {
        const struct module *module = *each;
        size_t count = 0;
        const struct variable *variables =
            module->image ? image_variables(module->image, &count) : NULL;
        for (const struct variable *variable = variables; count--; variable++) {
            const char *readable = readable_name(variable->name);
            suggestions_offer(&suggestions, readable);
            if (strcmp(variable->name, name) != 0 && strcmp(readable, name) != 0)
                continue;
            uint64_t found = variable->address + module->bias;
            if (*address && *address != found)
                return error_new("--watch '%s' names more than one variable; give an address, such "
                                 "as 0x%" PRIx64 " or 0x%" PRIx64,
                                 name, *address, found);
            *address = found;
            *size = variable->size;
        }
        /* As in the dynamic linker, the first module that has the name wins. */
        if (*address)
            return NULL;
    }
    AUTO_FREE char *near = suggestions_text(&suggestions);
    return error_new("--watch '%s' matches no variable%s", name,
                     *near ? near : "; in a stripped binary, give its address");
}

struct error *variable_find(const struct watch_option *watch, const module_vec *modules,
                            const struct process *process, uint64_t *address, uint64_t *size)
{
    *address = watch->address;
    *size = MIN(*address & -*address, sizeof(uint64_t));
    if (watch->symbol)
        TRY(find_symbol(watch->symbol, modules, address, size));
    *size = watch->size ?: MAX(*size, 1);

    uint8_t byte;
    if (!process_read(process, *address, &byte, 1) ||
        !process_read(process, *address + *size - 1, &byte, 1))
        return error_new("--watch: process %d has no memory at 0x%" PRIx64 ":%" PRIu64
                         "; give an address in the running process",
                         process_pid(process), *address, *size);
    return NULL;
}
