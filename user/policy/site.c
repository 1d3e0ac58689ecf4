#include "policy/site.h"

#include "base/util.h"
#include "policy/tunables.h"

static enum site_state state_after(enum site_state state, enum site_event event)
{
    if (state == SITE_RETIRED)
        return state;
    switch (event) {
    case SITE_GETS_PROBE:
        return state == SITE_QUEUED ? SITE_TRIPWIRE : SITE_STANDING;
    case SITE_RUNS:
        if (state == SITE_QUEUED) /* --watch has seen it */
            return SITE_WAITING;
        return state == SITE_TRIPWIRE ? SITE_STANDING : state;
    case SITE_GETS_PERMIT:
        return SITE_PERMITTED;
    case SITE_LOSES_PERMIT:
        return SITE_STANDING;
    case SITE_LOSES_PROBE:
        return state == SITE_TRIPWIRE ? SITE_QUEUED : SITE_WAITING;
    case SITE_RETIRES:
        break;
    }
    return SITE_RETIRED;
}

void site_change(struct site *site, enum site_event event)
{
    site->state = state_after(site->state, event);
    site->module->probed_sites += (event == SITE_GETS_PROBE) - (event == SITE_LOSES_PROBE);
}

int64_t site_gap_ns(const struct site *site)
{
    const struct observation *seen = &site->history->seen;
    return seen->watched_ns / (int64_t)MAX(seen->hits, 1);
}

int64_t site_runs_between(const struct site *site, const struct site *other)
{
    return site_gap_ns(other) / MAX(site_gap_ns(site), 1);
}

bool site_is_shared(const struct site *site)
{
    const struct site_history *history = site->history;
    return history->seen.shared_hits || history->as_partner > 0 || history->odds.near_misses > 0;
}

bool site_writes_foreign(const struct site *site)
{
    const struct observation *seen = &site->history->seen;
    int64_t gap_ns = site_gap_ns(site);
    bool is_in_doubt = seen->shared_hits && gap_ns < RARE_GAP && seen->watched_ns < TELLING_WATCH;
    return !site->is_load && gap_ns >= SLOW_GAP && (seen->foreign_hits || is_in_doubt);
}

bool site_seems_unlocked(const struct site *site)
{
    return !site->is_locked && !site->module->functions[site->function].is_called_locked;
}
