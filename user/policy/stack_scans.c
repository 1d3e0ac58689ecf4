#include "policy/stack_scans.h"

#include "base/util.h"
#include "policy/tunables.h"

void stack_scans_advance(struct stack_scans *scans, int64_t now_ns)
{
    if (now_ns < scans->due_ns || !budget_in_credit(scans->budget, ACCOUNT_SURVEY) ||
        !probe_queue_is_empty(scans->probes, QUEUE_STACKED))
        return;
    function_ref_vec functions = {0};
    struct result result =
        order_issue(scans->executor, (struct order){ORDER_SCAN_STACKS, .functions = &functions});
    budget_assign(scans->budget, ACCOUNT_SURVEY, result.cpu_ns);

    bool had_news = false;
    vec_for_each (function, &functions)
        had_news |= probe_queue_note_stacked(scans->probes, *function);
    vec_free(&functions);

    double gap_ns = (double)scans->gap_ns * (had_news ? GAP_AFTER_NEWS : GAP_AFTER_NO_NEWS);
    gap_ns = MAX(gap_ns, (double)result.cpu_ns / (scans->budget->pace * STACK_SCANS_SHARE));
    scans->gap_ns = (int64_t)CLAMP(gap_ns, SHORTEST_PROFILE_GAP, LONGEST_STACK_SCAN_GAP);
    scans->due_ns = now_ns + scans->gap_ns;
}
