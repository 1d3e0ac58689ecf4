#include "sampler/near_misses.h"

#include "base/util.h"

/* Go clears memory before it is used again, and whoever comes after that is no partner. */
static bool ends_life(const struct function *function)
{
    return function->is_go && go_code_class(function) == CODE_CLASS_RUNTIME &&
           !go_touches_for_caller(function->name);
}

/* So soon after a hold that, left to chance, it would far likelier have come during it. */
static bool has_waited(const struct look *look, int64_t gap_ns)
{
    return gap_ns > 0 && gap_ns * 4 < look->released_ns - look->armed_ns;
}

static void report(const struct look *look, struct findings *findings)
{
    struct function_scanner *scanner = findings->scanner;
    struct site *partners[RW_LOOK_TOUCHES];
    struct near_miss near_miss = {.gap_ns = INT64_MAX, .partners = partners};
    int64_t from_ns = MAX(look->armed_ns, look->released_ns);
    for (const struct rw_touch *touch = look->touches; touch < look->touches + look->touch_count;
         touch++) {
        const struct module *module = modules_at(scanner->modules, touch->ip);
        const struct function *function = module_function_at(module, touch->ip);
        if (!module)
            continue;
        if (function && ends_life(function))
            break;
        near_miss.gap_ns = CLAMP((int64_t)touch->time_ns - from_ns, 0, near_miss.gap_ns);
        struct site *partner =
            function_scanner_site_at(scanner, touch->ip, touch->position == RW_AFTER);
        if (partner)
            partners[near_miss.partner_count++] = partner;
    }
    if (near_miss.gap_ns == INT64_MAX)
        return;
    near_miss.site = function_scanner_site_at(scanner, look->site_ip, false);
    if (!near_miss.site)
        return;
    policy_note_near_miss(findings->policy, &near_miss);
    if (has_waited(look, near_miss.gap_ns))
        rechecker_note_wait(&findings->rechecker, &near_miss);
}

void near_misses_report(struct looks *looks, struct findings *findings)
{
    for (struct look look; looks_take(looks, &look);)
        report(&look, findings);
}
