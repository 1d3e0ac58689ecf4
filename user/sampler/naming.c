#include "sampler/naming.h"

#include <inttypes.h>

#include "base/intern.h"
#include "symbols/names.h"

const char *naming_variable(const module_vec *modules, const struct module *module,
                            const struct rw_snapshot *snapshot, const struct trapped_access *found)
{
    (void)module, (void)snapshot;
    vec_for_each (each, modules) {
        size_t count = 0;
        const struct variable *variable =
            (*each)->image && !(*each)->gone ? image_variables((*each)->image, &count) : NULL;
        for (; count--; variable++) {
            uint64_t offset = found->address - (*each)->bias - variable->address;
            if (offset >= variable->size)
                continue;
            const char *symbol = readable_name(variable->name);
            AUTO_FREE char *name = xasprintf("%s+%" PRIu64, symbol, offset);
            return offset ? intern(name) : symbol;
        }
    }
    return NULL;
}
