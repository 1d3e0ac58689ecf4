#include "base/sibling.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/util.h"

struct error *sibling_find(const char *name, const char *installed, char **path)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return error_from_errno("cannot look for %s beside /proc/self/exe", name);

    const char *folder = dirname(self), *places[] = {".", installed};
    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        AUTO_FREE char *candidate = xasprintf("%s/%s/%s", folder, places[i], name);
        if (access(candidate, X_OK) == 0 && (*path = realpath(candidate, NULL)))
            return NULL;
    }
    return error_new("cannot find %s in %s or %s/%s; install both programs, as `make install` does",
                     name, folder, folder, installed);
}
