#include "sampler/exec_session.h"

#include "base/util.h"
#include "program/variable.h"
#include "sampler/open_counter.h"

#define SHORTEST_REST (2 * MILLISECOND)
#define USUAL_REST (60 * MILLISECOND)
#define LONGEST_REST (250 * MILLISECOND)
#define CLEARING_REST (30 * MILLISECOND)
/* A wake-up, with cold caches, costs about a tenth of this. */
#define INCOME_IN_A_REST (3 * MILLISECOND)

#define BURST_TIME (10 * MILLISECOND)
#define INCOME_BETWEEN_BURSTS \
    (25 * MILLISECOND) /* so that they leave the survey most of its share */
#define SHORTEST_BURST_GAP (200 * MILLISECOND)
#define LONGEST_BURST_GAP (5 * SECOND)

struct campaign {
    struct campaign_setting setting;
    module_vec modules;
    struct plan plan;
    struct batches batches;
    struct survey survey;
    struct findings findings;
    struct lookout lookouts[RW_SLOTS];
    unsigned lookout_count;

    bool in_burst, burst_had_news;
    int64_t burst_change_ns, burst_gap_ns;
};

static const struct process *process_of(const struct campaign *campaign)
{
    return campaign->setting.rig->request.process;
}

static void post_lookouts(struct campaign *campaign)
{
    struct rig *rig = campaign->setting.rig;
    struct rw_shared *shared = rig->programs->shared;
    for (unsigned slot = rig->request.ambushes; slot < rig->request.slots; slot++)
        campaign->lookouts[campaign->lookout_count++] = (struct lookout){
            .plan = &campaign->plan,
            .slot = &shared->slots[slot],
            .allowance = &shared->allowances[RW_SLOT_ALLOWANCE(slot)],
            .watchpoints = rig->watchpoints[slot],
        };
}

struct campaign *campaign_create(const struct campaign_setting *setting)
{
    const struct sampler_options *options = setting->options;
    struct rig *rig = setting->rig;
    const struct process *process = rig->request.process;
    struct campaign *campaign = xcalloc(1, sizeof(*campaign));
    campaign->setting = *setting;
    campaign->modules = *setting->opened;
    *setting->opened = (module_vec){0};

    struct plan *plan = &campaign->plan;
    plan->budget = setting->meter->budget;
    plan->stats = &setting->run->stats;
    plan->random = clock_now();
    plan->turns.max_pause_ns =
        MIN(options->max_pause_ns, options->no_uprobes ? RW_TRAP_HOLD_NS : INT64_MAX);
    plan->catalog.modules = &campaign->modules;
    plan->catalog.inventory = (struct inventory){
        .process = process,
        .options = options,
        .stats = plan->stats,
        /* The kernel emulates a probed call, and forgets the shadow stack when it does. */
        .may_probe_calls = !options->no_uprobes && !process_has_shadow_stack(process),
    };
    campaign->batches.programs = rig->programs;
    campaign->batches.links = rig->links;
    campaign->batches.pid = process_pid(process);
    campaign->batches.plan = plan;
    campaign->batches.meter = setting->meter;
    campaign->batches.openers = openers_create();
    campaign->survey = (struct survey){.batches = &campaign->batches, .process = process};
    campaign->findings = (struct findings){
        .run = setting->run,
        .process = process,
        .plan = plan,
        .creations = {.batches = &campaign->batches, .births = rig->births},
        .listener = setting->listener,
        .listener_context = setting->listener_context,
    };
    post_lookouts(campaign);

    rig->programs->shared->max_pause_ns = options->max_pause_ns;
    rig->programs->shared->only_from = 0;
    rig->programs->shared->only_to = options->has_watch ? 0 : UINT64_MAX;
    campaign_refresh_modules(campaign, NULL);
    return campaign;
}

void campaign_destroy(struct campaign *campaign)
{
    if (!campaign)
        return;
    campaign_withdraw(campaign);
    cleanup_close(&campaign->batches.openers);
    findings_free(&campaign->findings);
    catalog_free(&campaign->plan.catalog);
    turns_free(&campaign->plan.turns);
    modules_free(&campaign->modules);
    free(campaign);
}

struct error *campaign_aim(struct campaign *campaign)
{
    const struct sampler_options *options = campaign->setting.options;
    TRY(modules_check_executable(&campaign->modules, process_of(campaign)));
    TRY(catalog_apply_patterns(&campaign->plan.catalog));
    if (!options->has_watch)
        return NULL;

    struct lookout *lookout = &campaign->lookouts[0];
    TRY(variable_find(&options->watch, &campaign->modules, process_of(campaign), &lookout->variable,
                      &lookout->variable_size));
    struct rw_shared *shared = campaign->setting.rig->programs->shared;
    shared->only_from = lookout->variable;
    shared->only_to = lookout->variable + lookout->variable_size;
    return NULL;
}

const module_vec *campaign_modules(const struct campaign *campaign)
{
    return &campaign->modules;
}

static const struct module *go_executable(const struct campaign *campaign)
{
    vec_for_each (module, &campaign->modules) {
        if ((*module)->is_executable && !(*module)->gone && (*module)->go.layout.tls_offset)
            return *module;
    }
    return NULL;
}

bool campaign_is_go(const struct campaign *campaign)
{
    return go_executable(campaign);
}

bool campaign_has_probes(const struct campaign *campaign)
{
    return campaign->batches.probes;
}

static void publish_go_runtime(const struct campaign *campaign)
{
    struct rig *rig = campaign->setting.rig;
    const struct module *module = go_executable(campaign);
    struct go_runtime go = module ? module->go : (struct go_runtime){0};
    rig->programs->shared->go = go.layout;
    rig->ambush_setting.signs.g_preempt_stop = go.g_preempt_stop;
    rig->ambush_setting.signs.gc_waiting = go.gc_waiting ? go.gc_waiting + module->bias : 0;
}

bool campaign_refresh_modules(struct campaign *campaign, const mapping_vec *put_off)
{
    bool any_gone = modules_refresh(&campaign->modules, process_of(campaign), put_off);
    modules_set_debug_search(&campaign->modules, process_of(campaign),
                             &campaign->setting.options->debug_folders);
    catalog_add_modules(&campaign->plan.catalog);
    survey_forget_gone_modules(&campaign->survey);
    publish_go_runtime(campaign);
    return any_gone;
}

/* A server that reloads its plugins would otherwise leave a file open, and its tables, each time.
 */
static void free_gone_modules(struct campaign *campaign)
{
    module_vec *modules = &campaign->modules;
    for (size_t i = modules->count; i-- > 0;) {
        struct module *module = modules->items[i];
        if (!module->gone || module->probed_stores)
            continue;
        findings_forget(&campaign->findings, module);
        catalog_forget(&campaign->plan.catalog, module);
        turns_forget(&campaign->plan.turns, module);
        vec_remove_if(each, modules, *each == module);
        module_free(module);
    }
}

/* A preloaded library that has yet to be seen may copy all the code as soon as it is there. */
static bool may_probe_now(const struct campaign *campaign)
{
    return !campaign->setting.options->no_uprobes &&
           !(modules_are_loading(&campaign->modules) && process_preloads(process_of(campaign)));
}

void campaign_prime(struct campaign *campaign)
{
    if (may_probe_now(campaign))
        survey_prime(&campaign->survey, clock_now());
}

/* Bursts grow rarer while they show nothing new. */
static int64_t tend_profiler(struct campaign *campaign, int64_t now_ns)
{
    struct rig *rig = campaign->setting.rig;
    if (now_ns < campaign->burst_change_ns)
        return campaign->burst_change_ns - now_ns;

    if (campaign->in_burst) {
        profiler_stop(&rig->profiler);
        int64_t gap_ns = campaign->burst_gap_ns * 3 / (campaign->burst_had_news ? 4 : 2);
        gap_ns = MAX(gap_ns, (int64_t)(INCOME_BETWEEN_BURSTS / campaign->plan.budget->pace));
        campaign->burst_gap_ns = CLAMP(gap_ns, SHORTEST_BURST_GAP, LONGEST_BURST_GAP);
        campaign->burst_change_ns = now_ns + campaign->burst_gap_ns;
        campaign->in_burst = campaign->burst_had_news = false;
    } else if (!rig->watching) {
        return LONGEST_REST;
    } else if (budget_in_credit(campaign->plan.budget, ACCOUNT_SURVEY)) {
        profiler_start(&rig->profiler, &rig->roster);
        campaign->burst_change_ns = now_ns + BURST_TIME;
        campaign->in_burst = true;
    } else {
        return budget_wait_ns(campaign->plan.budget, ACCOUNT_SURVEY);
    }
    return campaign->burst_change_ns - now_ns;
}

/* Returns whether the account has more to do. */
static bool spend(struct campaign *campaign, enum account account, int64_t now_ns)
{
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool has_more = account == ACCOUNT_SURVEY
                        ? survey_explore(&campaign->survey, now_ns)
                        : survey_give_turns(&campaign->survey, account, now_ns);
    budget_assign(campaign->plan.budget, account, clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    return has_more;
}

static int64_t tend_uprobes(struct campaign *campaign, int64_t now_ns)
{
    struct budget *budget = campaign->plan.budget;
    budget->stage = survey_stage(&campaign->survey);
    int64_t rest_ns = LONGEST_REST;
    batches_collect(&campaign->batches, now_ns);
    if (!links_ready(campaign->batches.links))
        return CLEARING_REST;
    for (enum account account = 0; account < ACCOUNT_COUNT; account++) {
        if (spend(campaign, account, now_ns))
            rest_ns = MIN(rest_ns, budget_wait_ns(budget, account));
    }
    return rest_ns;
}

static int64_t tend_lookout(struct campaign *campaign, struct lookout *lookout, int64_t now_ns)
{
    if (!campaign->setting.rig->watching) {
        lookout_stop(lookout);
        return LONGEST_REST;
    }
    /* As mere overhead, its scanning would never be charged to an account that is full. */
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t wait_ns = lookout_tend(lookout, now_ns);
    budget_assign(campaign->plan.budget, meter_lookout_account(campaign->setting.meter),
                  clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    return wait_ns;
}

int64_t campaign_advance(struct campaign *campaign, int64_t now_ns)
{
    campaign->findings.creations.halted = false;
    free_gone_modules(campaign);
    int64_t thrifty_ns = (int64_t)(INCOME_IN_A_REST / campaign->plan.budget->pace);
    int64_t rest_ns = CLAMP(thrifty_ns, USUAL_REST, LONGEST_REST);
    int64_t burst_ns = tend_profiler(campaign, now_ns);
    rest_ns = MIN(rest_ns, campaign->in_burst ? burst_ns : MAX(burst_ns, thrifty_ns));
    /* The first samples say where to begin, and probes placed before them would be wasted. */
    bool is_looking = campaign->in_burst || !roster_has_rates(&campaign->setting.rig->roster);
    if (!is_looking && may_probe_now(campaign)) {
        int64_t wait_ns = tend_uprobes(campaign, now_ns);
        rest_ns = MIN(rest_ns, MAX(wait_ns, thrifty_ns / 2));
    }
    for (unsigned i = 0; i < campaign->lookout_count; i++) {
        int64_t wait_ns = tend_lookout(campaign, &campaign->lookouts[i], now_ns);
        rest_ns = MIN(rest_ns, wait_ns);
    }
    if (!roster_has_rates(&campaign->setting.rig->roster))
        rest_ns = MIN(rest_ns, campaign->setting.rig->roster.due_ns - now_ns);
    return MAX(rest_ns, SHORTEST_REST);
}

void campaign_add_event(struct campaign *campaign, const void *event)
{
    const struct rw_sample *sample = event;
    if (sample->kind != RW_EVENT_SAMPLE) {
        findings_add(&campaign->findings, event);
        return;
    }
    for (unsigned i = 0; i < MIN(sample->count, RW_SAMPLE_FRAMES); i++)
        campaign->burst_had_news |= catalog_note_running(&campaign->plan.catalog, sample->ips[i]);
}

void campaign_withdraw(struct campaign *campaign)
{
    campaign->findings.creations.halted = true;
    profiler_stop(&campaign->setting.rig->profiler);
    for (unsigned i = 0; i < campaign->lookout_count; i++)
        lookout_stop(&campaign->lookouts[i]);
    batches_clear(&campaign->batches);
}

void campaign_free_forks(struct campaign *campaign, const struct fork_exposure *exposure)
{
    struct batches *batches = &campaign->batches;
    batches_charge_stall(batches, exposure->cores * (exposure->time_ns + batches->removal_ns));
    campaign_withdraw(campaign);
}
