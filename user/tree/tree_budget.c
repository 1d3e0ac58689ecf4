#include "tree/tree_budget.h"

#include "base/units.h"
#include "base/util.h"

/* Of income. A test suite starts many programs at once, and a server's workers can wait. */
#define LAUNCHED_ADVANCE (60 * SECOND)
#define ATTACHED_ADVANCE (10 * SECOND)

#define SHARE_FOR_A_SAMPLER 0.005 /* with less, most would go on its waking */
#define FEWEST_SAMPLERS 2
#define LEAST_LEFT 0.5 /* after following, which pays for a burst with its own savings */
#define LEAST_PORTION 0.02

void tree_budget_init(struct tree_budget *budget, double share, bool is_launched)
{
    int64_t advance_ns = (int64_t)(share * (is_launched ? LAUNCHED_ADVANCE : ATTACHED_ADVANCE));
    *budget =
        (struct tree_budget){.share = share, .advance_ns = advance_ns, .balance_ns = advance_ns};
}

void tree_budget_charge(struct tree_budget *budget, int64_t cost_ns)
{
    budget->cost_ns += cost_ns;
    budget->balance_ns -= cost_ns;
}

void tree_budget_review(struct tree_budget *budget, int64_t elapsed_ns, int64_t following_ns,
                        struct tree_usage *usages, size_t count)
{
    int64_t used_ns = 0;
    for (size_t i = 0; i < count; i++)
        used_ns += usages[i].target_cpu_ns;
    int64_t base_ns = MAX(elapsed_ns, used_ns);
    double income_ns = budget->share * (double)base_ns;
    tree_budget_charge(budget, following_ns);
    budget->base_ns += base_ns;
    budget->balance_ns = MIN(budget->balance_ns + (int64_t)income_ns, budget->advance_ns);

    /* Each earns on its own process, and they share what the clock adds to that. */
    double left = MAX(1 - (double)following_ns / income_ns, LEAST_LEFT);
    for (struct tree_usage *usage = usages; usage < usages + count; usage++) {
        double own_ns = (double)usage->target_cpu_ns + (double)(base_ns - used_ns) / (double)count;
        double portion = left * own_ns / (double)MAX(elapsed_ns, usage->target_cpu_ns);
        usage->portion = MAX(portion, LEAST_PORTION);
    }
}

bool tree_budget_allows(const struct tree_budget *budget, size_t samplers)
{
    return budget->balance_ns > 0 &&
           (double)samplers < MAX(budget->share / SHARE_FOR_A_SAMPLER, FEWEST_SAMPLERS);
}
