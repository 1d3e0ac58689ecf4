#include "sampler/near_misses.h"

#include "base/util.h"
#include "policy/tunables.h"

/* Go clears memory before it is used again, and whoever comes after that is no partner. */
static bool ends_life(const struct function *function)
{
    return function->is_go && go_code_class(function) == CODE_CLASS_RUNTIME &&
           !go_touches_for_caller(function->name);
}

/* So soon after a hold that, left to chance, it would far likelier have come during it. */
static bool has_waited(const struct look *look, int64_t touched_ns)
{
    int64_t gap_ns = touched_ns - look->released_ns;
    return gap_ns > 0 && gap_ns * 4 < look->released_ns - look->armed_ns;
}

/* A thread that came late in a park would have been missed by an ordinary hold. */
static int64_t missed_by_ns(const struct look *look, int64_t touched_ns)
{
    if (touched_ns < look->released_ns)
        return MAX(touched_ns - look->armed_ns - ORDINARY_HOLD, 0);
    return MAX(touched_ns - MAX(look->armed_ns, look->released_ns), 0);
}

static void report(const struct look *look, struct findings *findings)
{
    struct function_scanner *scanner = findings->scanner;
    struct site *partners[RW_LOOK_TOUCHES];
    struct near_miss near_miss = {.partners = partners};
    int64_t first_ns = INT64_MAX;
    for (const struct rw_touch *touch = look->touches; touch < look->touches + look->touch_count;
         touch++) {
        const struct module *module = modules_at(scanner->modules, touch->ip);
        const struct function *function = module_function_at(module, touch->ip);
        if (!module)
            continue;
        if (function && ends_life(function))
            break;
        first_ns = MIN(first_ns, (int64_t)touch->time_ns);
        struct site *partner =
            function_scanner_site_at(scanner, touch->ip, touch->position == RW_AFTER);
        if (partner)
            partners[near_miss.partner_count++] = partner;
    }
    if (first_ns == INT64_MAX)
        return;
    near_miss.gap_ns = missed_by_ns(look, first_ns);
    near_miss.site = function_scanner_site_at(scanner, look->site_ip, false);
    if (!near_miss.site)
        return;
    policy_note_near_miss(findings->policy, &near_miss);
    if (has_waited(look, first_ns))
        rechecker_note_wait(&findings->rechecker, &near_miss);
}

void near_misses_report(struct looks *looks, struct findings *findings)
{
    for (struct look look; looks_take(looks, &look);)
        report(&look, findings);
}
