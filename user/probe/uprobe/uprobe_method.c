#include "probe/uprobe/uprobe_method.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "probe/uprobe/uprobe_group.h"
#include "probe/uprobe/uprobe_link.h"

static enum uprobe_method chosen;

static const char *forced_name(void)
{
    const char *name = getenv("RACEWATCH_UPROBES");
    return name && *name ? name : NULL;
}

static bool may_use(const char *name)
{
    const char *forced = forced_name();
    return !forced || strcmp(forced, name) == 0;
}

static void choose(void)
{
    if (may_use("multi") && uprobe_link_supported())
        chosen = UPROBES_MULTI;
    else if (may_use("tracefs") && uprobe_group_supported())
        chosen = UPROBES_TRACEFS;
}

enum uprobe_method uprobe_method(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return chosen;
}

struct error *uprobe_method_check(void)
{
    if (!forced_name() || uprobe_method() != UPROBES_NONE)
        return NULL;
    if (may_use("multi") || may_use("tracefs"))
        return error_new("RACEWATCH_UPROBES asks for %s, which does not work here; unset it",
                         forced_name());
    return error_new("RACEWATCH_UPROBES must be multi or tracefs, not '%s'", forced_name());
}
