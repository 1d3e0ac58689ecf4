#include "policy/profiles.h"

#include "base/util.h"
#include "policy/tunables.h"

static void stop(struct profiles *profiles, int64_t now_ns)
{
    order_issue(profiles->executor, (struct order){.kind = ORDER_STOP_PROFILE});
    bool had_news = profiles->had_news;
    profiles->stats
        ->outcomes[had_news ? OUTCOME_profile_with_news : OUTCOME_profile_without_news]++;

    double gap_ns = (double)profiles->gap_ns * (had_news ? GAP_AFTER_NEWS : GAP_AFTER_NO_NEWS);
    gap_ns = MAX(gap_ns, INCOME_BETWEEN_PROFILES / profiles->budget->pace);
    profiles->gap_ns = (int64_t)CLAMP(gap_ns, SHORTEST_PROFILE_GAP, LONGEST_PROFILE_GAP);
    profiles->change_ns = now_ns + profiles->gap_ns;
    profiles->is_running = profiles->had_news = false;
}

static bool is_too_soon(const struct profiles *profiles, int64_t now_ns)
{
    return profiles->is_ahead && now_ns < profiles->change_ns + GAPS_WHEN_AHEAD * profiles->gap_ns;
}

int64_t profiles_advance(struct profiles *profiles, int64_t now_ns, bool may_start)
{
    if (now_ns < profiles->change_ns)
        return profiles->change_ns - now_ns;

    if (profiles->is_running) {
        stop(profiles, now_ns);
    } else if (!may_start || is_too_soon(profiles, now_ns)) {
        return LONGEST_REST;
    } else if (budget_in_credit(profiles->budget, ACCOUNT_SURVEY)) {
        order_issue(profiles->executor, (struct order){.kind = ORDER_START_PROFILE});
        profiles->change_ns = now_ns + PROFILE_TIME;
        profiles->is_running = true;
    } else {
        return budget_wait_ns(profiles->budget, ACCOUNT_SURVEY);
    }
    return profiles->change_ns - now_ns;
}
