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

struct exec_session {
    struct exec_session_setup setting;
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

static const struct process *process_of(const struct exec_session *session)
{
    return session->setting.bpf->request.process;
}

static void post_lookouts(struct exec_session *session)
{
    struct bpf_session *bpf = session->setting.bpf;
    struct rw_shared *shared = bpf->programs->shared;
    for (unsigned slot = bpf->request.uprobe_slots; slot < bpf->request.slots; slot++)
        session->lookouts[session->lookout_count++] = (struct lookout){
            .plan = &session->plan,
            .slot = &shared->slots[slot],
            .hit_limit = &shared->hit_limits[RW_SLOT_HIT_LIMIT(slot)],
            .watchpoints = bpf->watchpoints[slot],
        };
}

struct exec_session *exec_session_create(const struct exec_session_setup *setting)
{
    const struct sampler_options *options = setting->options;
    struct bpf_session *bpf = setting->bpf;
    const struct process *process = bpf->request.process;
    struct exec_session *session = xcalloc(1, sizeof(*session));
    session->setting = *setting;
    session->modules = *setting->opened;
    *setting->opened = (module_vec){0};

    struct plan *plan = &session->plan;
    plan->budget = setting->meter->budget;
    plan->stats = &setting->run->stats;
    plan->random = clock_now();
    plan->turns.max_pause_ns =
        MIN(options->max_pause_ns, options->no_uprobes ? RW_TRAP_HOLD_NS : INT64_MAX);
    plan->catalog.modules = &session->modules;
    plan->catalog.scanner = (struct function_scanner){
        .process = process,
        .options = options,
        .stats = plan->stats,
        /* The kernel emulates a probed call, and forgets the shadow stack when it does. */
        .may_probe_calls = !options->no_uprobes && !process_has_shadow_stack(process),
    };
    session->batches.programs = bpf->programs;
    session->batches.links = bpf->links;
    session->batches.pid = process_pid(process);
    session->batches.plan = plan;
    session->batches.meter = setting->meter;
    session->batches.open_counter = open_counter_create();
    session->survey = (struct survey){.batches = &session->batches, .process = process};
    session->findings = (struct findings){
        .run = setting->run,
        .process = process,
        .plan = plan,
        .creation_stacks = {.batches = &session->batches, .thread_starts = bpf->thread_starts},
        .listener = setting->listener,
        .listener_context = setting->listener_context,
    };
    post_lookouts(session);

    bpf->programs->shared->max_pause_ns = options->max_pause_ns;
    bpf->programs->shared->only_from = 0;
    bpf->programs->shared->only_to = options->has_watch ? 0 : UINT64_MAX;
    exec_session_refresh_modules(session, NULL);
    return session;
}

void exec_session_destroy(struct exec_session *session)
{
    if (!session)
        return;
    exec_session_withdraw(session);
    cleanup_close(&session->batches.open_counter);
    findings_free(&session->findings);
    catalog_free(&session->plan.catalog);
    turns_free(&session->plan.turns);
    modules_free(&session->modules);
    free(session);
}

struct error *exec_session_aim(struct exec_session *session)
{
    const struct sampler_options *options = session->setting.options;
    TRY(modules_check_executable(&session->modules, process_of(session)));
    TRY(catalog_apply_patterns(&session->plan.catalog));
    if (!options->has_watch)
        return NULL;

    struct lookout *lookout = &session->lookouts[0];
    TRY(variable_find(&options->watch, &session->modules, process_of(session), &lookout->variable,
                      &lookout->variable_size));
    struct rw_shared *shared = session->setting.bpf->programs->shared;
    shared->only_from = lookout->variable;
    shared->only_to = lookout->variable + lookout->variable_size;
    return NULL;
}

const module_vec *exec_session_modules(const struct exec_session *session)
{
    return &session->modules;
}

static const struct module *go_executable(const struct exec_session *session)
{
    vec_for_each (module, &session->modules) {
        if ((*module)->is_executable && !(*module)->gone && (*module)->go.layout.tls_offset)
            return *module;
    }
    return NULL;
}

bool exec_session_is_go(const struct exec_session *session)
{
    return go_executable(session);
}

bool exec_session_has_probes(const struct exec_session *session)
{
    return session->batches.probes;
}

static void publish_go_runtime(const struct exec_session *session)
{
    struct bpf_session *bpf = session->setting.bpf;
    const struct module *module = go_executable(session);
    struct go_runtime go = module ? module->go : (struct go_runtime){0};
    bpf->programs->shared->go = go.layout;
    bpf->hold_settings.signs.g_preempt_stop = go.g_preempt_stop;
    bpf->hold_settings.signs.gc_waiting = go.gc_waiting ? go.gc_waiting + module->bias : 0;
}

bool exec_session_refresh_modules(struct exec_session *session, const mapping_vec *put_off)
{
    bool any_gone = modules_refresh(&session->modules, process_of(session), put_off);
    modules_set_debug_search(&session->modules, process_of(session),
                             &session->setting.options->debug_folders);
    catalog_add_modules(&session->plan.catalog);
    survey_forget_gone_modules(&session->survey);
    publish_go_runtime(session);
    return any_gone;
}

/* A server that reloads its plugins would otherwise leave a file open, and its tables, each time.
 */
static void free_gone_modules(struct exec_session *session)
{
    module_vec *modules = &session->modules;
    for (size_t i = modules->count; i-- > 0;) {
        struct module *module = modules->items[i];
        if (!module->gone || module->probed_stores)
            continue;
        findings_forget(&session->findings, module);
        catalog_forget(&session->plan.catalog, module);
        turns_forget(&session->plan.turns, module);
        vec_remove_if(each, modules, *each == module);
        module_free(module);
    }
}

/* A preloaded library that has yet to be seen may copy all the code as soon as it is there. */
static bool may_probe_now(const struct exec_session *session)
{
    return !session->setting.options->no_uprobes &&
           !(modules_are_loading(&session->modules) && process_preloads(process_of(session)));
}

void exec_session_prime(struct exec_session *session)
{
    if (may_probe_now(session))
        survey_prime(&session->survey, clock_now());
}

/* Bursts grow rarer while they show nothing new. */
static int64_t tend_profiler(struct exec_session *session, int64_t now_ns)
{
    struct bpf_session *bpf = session->setting.bpf;
    if (now_ns < session->burst_change_ns)
        return session->burst_change_ns - now_ns;

    if (session->in_burst) {
        profiler_stop(&bpf->profiler);
        int64_t gap_ns = session->burst_gap_ns * 3 / (session->burst_had_news ? 4 : 2);
        gap_ns = MAX(gap_ns, (int64_t)(INCOME_BETWEEN_BURSTS / session->plan.budget->pace));
        session->burst_gap_ns = CLAMP(gap_ns, SHORTEST_BURST_GAP, LONGEST_BURST_GAP);
        session->burst_change_ns = now_ns + session->burst_gap_ns;
        session->in_burst = session->burst_had_news = false;
    } else if (!bpf->watching) {
        return LONGEST_REST;
    } else if (budget_in_credit(session->plan.budget, ACCOUNT_SURVEY)) {
        profiler_start(&bpf->profiler, &bpf->thread_stats);
        session->burst_change_ns = now_ns + BURST_TIME;
        session->in_burst = true;
    } else {
        return budget_wait_ns(session->plan.budget, ACCOUNT_SURVEY);
    }
    return session->burst_change_ns - now_ns;
}

/* Returns whether the account has more to do. */
static bool spend(struct exec_session *session, enum account account, int64_t now_ns)
{
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool has_more = account == ACCOUNT_SURVEY
                        ? survey_explore(&session->survey, now_ns)
                        : survey_give_turns(&session->survey, account, now_ns);
    budget_assign(session->plan.budget, account, clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    return has_more;
}

static int64_t tend_uprobes(struct exec_session *session, int64_t now_ns)
{
    struct budget *budget = session->plan.budget;
    budget->stage = survey_stage(&session->survey);
    int64_t rest_ns = LONGEST_REST;
    batches_collect(&session->batches, now_ns);
    if (!links_ready(session->batches.links))
        return CLEARING_REST;
    for (enum account account = 0; account < ACCOUNT_COUNT; account++) {
        if (spend(session, account, now_ns))
            rest_ns = MIN(rest_ns, budget_wait_ns(budget, account));
    }
    return rest_ns;
}

static int64_t tend_lookout(struct exec_session *session, struct lookout *lookout, int64_t now_ns)
{
    if (!session->setting.bpf->watching) {
        lookout_stop(lookout);
        return LONGEST_REST;
    }
    /* As mere overhead, its scanning would never be charged to an account that is full. */
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t wait_ns = lookout_tend(lookout, now_ns);
    budget_assign(session->plan.budget, meter_lookout_account(session->setting.meter),
                  clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    return wait_ns;
}

int64_t exec_session_advance(struct exec_session *session, int64_t now_ns)
{
    session->findings.creation_stacks.halted = false;
    free_gone_modules(session);
    int64_t thrifty_ns = (int64_t)(INCOME_IN_A_REST / session->plan.budget->pace);
    int64_t rest_ns = CLAMP(thrifty_ns, USUAL_REST, LONGEST_REST);
    int64_t burst_ns = tend_profiler(session, now_ns);
    rest_ns = MIN(rest_ns, session->in_burst ? burst_ns : MAX(burst_ns, thrifty_ns));
    /* The first samples say where to begin, and probes placed before them would be wasted. */
    bool is_looking =
        session->in_burst || !thread_stats_has_rates(&session->setting.bpf->thread_stats);
    if (!is_looking && may_probe_now(session)) {
        int64_t wait_ns = tend_uprobes(session, now_ns);
        rest_ns = MIN(rest_ns, MAX(wait_ns, thrifty_ns / 2));
    }
    for (unsigned i = 0; i < session->lookout_count; i++) {
        int64_t wait_ns = tend_lookout(session, &session->lookouts[i], now_ns);
        rest_ns = MIN(rest_ns, wait_ns);
    }
    if (!thread_stats_has_rates(&session->setting.bpf->thread_stats))
        rest_ns = MIN(rest_ns, session->setting.bpf->thread_stats.due_ns - now_ns);
    return MAX(rest_ns, SHORTEST_REST);
}

void exec_session_add_event(struct exec_session *session, const void *event)
{
    const struct rw_sample *sample = event;
    if (sample->kind != RW_EVENT_SAMPLE) {
        findings_add(&session->findings, event);
        return;
    }
    for (unsigned i = 0; i < MIN(sample->count, RW_SAMPLE_FRAMES); i++)
        session->burst_had_news |= catalog_note_running(&session->plan.catalog, sample->ips[i]);
}

void exec_session_withdraw(struct exec_session *session)
{
    session->findings.creation_stacks.halted = true;
    profiler_stop(&session->setting.bpf->profiler);
    for (unsigned i = 0; i < session->lookout_count; i++)
        lookout_stop(&session->lookouts[i]);
    batches_clear(&session->batches);
}

void exec_session_free_forks(struct exec_session *session, const struct fork_exposure *exposure)
{
    struct batches *batches = &session->batches;
    batches_charge_stall(batches, exposure->cores * (exposure->time_ns + batches->removal_ns));
    exec_session_withdraw(session);
}
