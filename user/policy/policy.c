#include "policy/policy.h"

#include "base/util.h"
#include "policy/profiles.h"
#include "policy/stack_scans.h"
#include "policy/tunables.h"
#include "policy/uprobes.h"
#include "policy/watches.h"

struct policy {
    struct executor executor;
    struct meter *meter;
    struct queues queues;
    struct profiles profiles;
    struct stack_scans stack_scans;
    struct uprobes uprobes;
    struct watches watches;
};

struct policy *policy_create(const struct policy_setup *setup)
{
    struct policy *policy = xcalloc(1, sizeof(*policy));
    const struct executor *executor = &policy->executor;
    struct meter *meter = setup->meter;
    policy->executor = setup->executor;
    policy->meter = meter;
    policy->queues = (struct queues){
        .probes = {.executor = executor,
                   .is_steered = setup->is_steered,
                   .is_confined = setup->is_confined},
        .holds = {.max_pause_ns = setup->max_pause_ns,
                  .longest_spin_ns = setup->longest_spin_ns,
                  .first_run_ns =
                      MAX(meter->advances_ns[ACCOUNT_PARK] / FIRST_RUN_PARKS, ORDINARY_HOLD),
                  .random = setup->seed},
        .stats = meter->stats,
    };
    policy->profiles =
        (struct profiles){.executor = executor, .budget = &meter->budget, .stats = meter->stats};
    policy->stack_scans = (struct stack_scans){
        .executor = executor, .budget = &meter->budget, .probes = &policy->queues.probes};
    policy->uprobes.batches = (struct batches){
        .executor = executor,
        .queues = &policy->queues,
        .meter = meter,
        .capacity = setup->batches,
        .uses_tracefs = setup->uses_tracefs,
    };
    policy->watches = (struct watches){
        .executor = executor,
        .queues = &policy->queues,
        .meter = meter,
        .count = setup->watches,
        .no_uprobes = setup->no_uprobes,
    };
    meter->budget.knows_races = setup->is_confined;
    /* Beside uprobes there is only the watch on a variable, which finds sites for them. */
    meter->watch_account = setup->no_uprobes || !setup->watches ? ACCOUNT_SPIN : ACCOUNT_SURVEY;
    return policy;
}

void policy_destroy(struct policy *policy)
{
    if (!policy)
        return;
    batches_free(&policy->uprobes.batches);
    probe_queue_free(&policy->queues.probes);
    hold_queue_free(&policy->queues.holds);
    free(policy);
}

void policy_add_modules(struct policy *policy, struct code_module **modules, size_t count)
{
    probe_queue_add(&policy->queues.probes, modules, count);
}

void policy_note_unloaded(struct policy *policy, struct code_module *module)
{
    if (module->gone)
        return;
    module->gone = true;
    for (size_t number = 0; number < module->function_count; number++) {
        const struct code_function *function = &module->functions[number];
        for (uint32_t i = 0; i < function->site_count; i++)
            queues_retire(&policy->queues, &function->sites[i], OUTCOME_site_unloaded);
    }
    vec_for_each (load, &module->loads)
        queues_retire(&policy->queues, *load, OUTCOME_site_unloaded);
    probe_queue_forget(&policy->queues.probes, module);
    pages_release(&policy->uprobes.pages, module);
    batches_detach_module(&policy->uprobes.batches, module);
}

void policy_forget(struct policy *policy, const struct code_module *module)
{
    hold_queue_forget(&policy->queues.holds, module);
}

void policy_note_headroom(struct policy *policy, uint64_t bytes)
{
    pages_note_headroom(&policy->uprobes.pages, bytes);
}

void policy_note_forks(struct policy *policy, unsigned cores, int64_t time_ns)
{
    struct batches *batches = &policy->uprobes.batches;
    batches_charge_stall(batches, cores * (time_ns + batches->removal_ns));
}

void policy_note_test(struct policy *policy)
{
    meter_prolong_start_up(policy->meter);
    hold_queue_renew(&policy->queues.holds);
}

void policy_note_focus(struct policy *policy, struct function_ref function)
{
    probe_queue_promote(&policy->queues.probes, function);
}

void policy_aim_at(struct policy *policy, struct site *site, enum code_class weight)
{
    bool is_first = !site->is_aimed_at;
    site->code_class = is_first ? weight : MIN(site->code_class, weight);
    site->is_aimed_at = true;
    if (!is_first)
        return;
    site->state = SITE_QUEUED;
    probe_queue_aim_at(&policy->queues.probes, site);
}

void policy_note_variable(struct policy *policy)
{
    policy->watches.has_variable = true;
}

void policy_note_sample(struct policy *policy, struct function_ref function)
{
    policy->profiles.had_news |= probe_queue_note_running(&policy->queues.probes, function);
}

void policy_note_batch(struct policy *policy, unsigned batch, const struct batch_report *report)
{
    batches_note_report(&policy->uprobes.batches, batch, report);
}

void policy_note_watch(struct policy *policy, unsigned watch, const struct watch_report *report)
{
    watches_note_report(&policy->watches, watch, report);
}

void policy_note_near_miss(struct policy *policy, const struct near_miss *near_miss)
{
    queues_note_near_miss(&policy->queues, near_miss);
}

void policy_note_overlap(struct policy *policy, struct site *site, enum overlap_result result)
{
    if (site)
        queues_note_overlap(&policy->queues, site, result);
}

void policy_note_suppressed(struct policy *policy, struct site *site)
{
    queues_retire(&policy->queues, site, OUTCOME_site_suppressed);
}

void policy_note_rechecked(struct policy *policy, struct site *site)
{
    queues_retire(&policy->queues, site, OUTCOME_site_rechecked);
}

void policy_request_stack(struct policy *policy, struct site *call, int64_t now_ns)
{
    struct batches *batches = &policy->uprobes.batches;
    if (call->state != SITE_QUEUED || !batches_make_room(batches, PURPOSE_STACK, now_ns))
        return;
    site_change(call, SITE_GETS_PROBE);
    batches_attach(batches, PURPOSE_STACK, &call, &(struct permit){0}, 1);
}

void policy_prime(struct policy *policy, int64_t now_ns)
{
    policy->queues.holds.is_starting = true;
    uprobes_prime(&policy->uprobes, now_ns);
}

/* More are little use while the survey has yet to reach what the last ones showed. */
static int64_t take_samples(struct policy *policy, const struct conditions *conditions)
{
    const struct probe_queue *probes = &policy->queues.probes;
    if (probes->is_confined)
        return LONGEST_REST;
    policy->profiles.is_ahead = !probe_queue_is_empty(probes, QUEUE_RUNNING);
    return profiles_advance(&policy->profiles, conditions->now_ns, conditions->is_watching);
}

int64_t policy_advance(struct policy *policy, const struct conditions *conditions)
{
    int64_t now_ns = conditions->now_ns;
    int64_t thrifty_ns = (int64_t)(INCOME_IN_A_REST / policy->meter->budget.pace);
    int64_t rest_ns = CLAMP(thrifty_ns, USUAL_REST, LONGEST_REST);

    if (policy->meter->is_starting) {
        bool has_advance = budget_has_advance(&policy->meter->budget, ACCOUNT_SPIN);
        rest_ns = has_advance ? START_UP_REST : CLAMP(thrifty_ns / 3, START_UP_REST, rest_ns);
    }

    struct hold_queue *holds = &policy->queues.holds;
    holds->is_blind = !conditions->is_watching;
    holds->look_ns = !holds->is_blind && conditions->may_probe ? meter_look_ns(policy->meter) : 0;
    holds->is_starting = policy->meter->is_starting;

    int64_t wait_ns = take_samples(policy, conditions);
    rest_ns = MIN(rest_ns, policy->profiles.is_running ? wait_ns : MAX(wait_ns, thrifty_ns));
    /* The first samples say where to begin, and probes placed before them would be wasted. */
    if (conditions->may_probe && (!policy->profiles.is_running || holds->is_starting)) {
        if (!policy->queues.probes.is_confined)
            stack_scans_advance(&policy->stack_scans, now_ns);
        batches_review(&policy->uprobes.batches, now_ns);
        wait_ns =
            conditions->is_clearing ? CLEARING_REST : uprobes_advance(&policy->uprobes, now_ns);
        wait_ns = wait_ns ? MAX(wait_ns, thrifty_ns) : MIN(thrifty_ns / 2, SPENDING_REST);
        rest_ns = MIN(rest_ns, wait_ns);
    }
    if (conditions->is_watching) {
        wait_ns = watches_advance(&policy->watches);
        rest_ns = MIN(rest_ns, wait_ns);
    }
    return MAX(rest_ns, SHORTEST_REST);
}

bool policy_has_probes(const struct policy *policy)
{
    return policy->uprobes.batches.probes;
}
