#include "model/stats.h"

#include "base/intern.h"
#include "base/memory.h"
#include "base/util.h"

#define MOST_LIST_BYTES 1000

void stats_note_unsampled(struct stats *stats, const char *libraries)
{
    if (!libraries || libraries == stats->unsampled)
        return;
    AUTO_FREE char *names = xstrdup(libraries);
    for (char *rest = names, *name; (name = strtok_r(rest, " ", &rest));) {
        AUTO_FREE char *known = xasprintf(" %s ", stats->unsampled ?: "");
        AUTO_FREE char *word = xasprintf(" %s ", name);
        AUTO_FREE char *all = xasprintf("%s%s", stats->unsampled ? known + 1 : "", name);
        if (!strstr(known, word) && strlen(all) <= MOST_LIST_BYTES)
            stats->unsampled = intern(all);
    }
}
