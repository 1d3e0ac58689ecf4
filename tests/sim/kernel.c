#include "sim/kernel.h"

#include "sim/dice.h"

/* As in probe/. */
#define SAMPLE_PERIOD (200 * MICROSECOND)
#define MOST_TIMERS 32
#define STACKS_IN_A_SCAN 16
#define SAMPLES_IN_A_STACK 4 /* that would name as many functions */
#define TRACEFS_EVENTS 16
#define EVENTS_FOR_A_STEP 3
#define CLOSING_TIME (60 * MILLISECOND) /* tracefs ends one event at a time */

struct probe {
    struct site *site;
    struct permit permit;
};

struct link {
    enum batch_state state;
    bool is_known; /* to the policy */
    size_t count;
    struct probe probes[BATCH_SITES];
    struct site_report reports[BATCH_SITES];
    double rate; /* of all its sites' bursts */
    uint32_t hits, reported_hits, limit;
    double spare_rate; /* in a nanosecond */
    int64_t attached_ns, spare_until_ns;
    int64_t next_ns, passed_ns, gone_ns;
};

struct debug_register {
    int64_t until_ns; /* 0 while it has no order */
    struct watch_report report;
};

struct kernel {
    struct target *target;
    const struct model *model;
    struct module *program;
    int64_t now_ns, clear_ns;
    bool is_profiling;
    struct link links[MOST_BATCHES];
    unsigned used, existing;
    struct debug_register registers[MOST_WATCHES];
};

struct kernel *kernel_create(struct target *target, struct module *program)
{
    struct kernel *kernel = xcalloc(1, sizeof(*kernel));
    kernel->target = target;
    kernel->model = target->model;
    kernel->program = program;
    kernel->now_ns = target->reading.time_ns;
    return kernel;
}

void kernel_destroy(struct kernel *kernel)
{
    free(kernel);
}

static bool uses_tracefs(const struct kernel *kernel)
{
    return kernel->model->uprobes == UPROBES_TRACEFS;
}

bool kernel_is_clearing(const struct kernel *kernel)
{
    return uses_tracefs(kernel) && (kernel->existing + EVENTS_FOR_A_STEP > TRACEFS_EVENTS ||
                                    kernel->now_ns < kernel->clear_ns);
}

/* --- Uprobes. */

static int64_t patching_ns(const struct kernel *kernel, size_t probes)
{
    return kernel->model->link_ns + (int64_t)probes * kernel->model->probe_ns;
}

static struct permit given_now(const struct kernel *kernel, struct permit permit)
{
    permit.delay_ns += kernel->now_ns;
    return permit;
}

static struct result attach(struct kernel *kernel, const struct order *order)
{
    struct result result = {.cpu_ns = patching_ns(kernel, order->count)};
    double rate = 0;
    for (size_t i = 0; i < order->count; i++) {
        rate += order->sites[i]->store->rate;
        result.status = order->sites[i]->store->is_refused ? RESULT_REFUSED : result.status;
    }
    if ((uses_tracefs(kernel) && kernel->existing == TRACEFS_EVENTS) ||
        roll(&kernel->target->seed) < kernel->model->deferred)
        result.status = RESULT_DEFERRED;
    if (result.status != RESULT_DONE)
        return result;

    struct link *link = &kernel->links[order->batch];
    link->state = BATCH_OPEN;
    link->is_known = true;
    link->count = order->count;
    link->rate = rate;
    link->hits = link->reported_hits = 0;
    link->limit = order->hit_limit;
    link->attached_ns = kernel->now_ns;
    link->spare_until_ns = kernel->now_ns + order->time_ns;
    link->spare_rate = order->spare_hits / (double)MAX(order->time_ns, 1);
    link->passed_ns = 0;
    link->next_ns = rate ? kernel->now_ns + roll_wait_ns(&kernel->target->seed, rate) : INT64_MAX;
    for (size_t i = 0; i < order->count; i++)
        link->probes[i] = (struct probe){order->sites[i], given_now(kernel, order->permits[i])};
    kernel->used = MAX(kernel->used, order->batch + 1);
    kernel->existing++;
    result.patching_ns = result.cpu_ns;
    return result;
}

static void detach(struct kernel *kernel, struct link *link, int64_t now_ns)
{
    if (link->state != BATCH_OPEN)
        return;
    kernel->target->reading.own_cpu_ns += patching_ns(kernel, link->count);
    link->state = BATCH_CLOSING;
    link->gone_ns = MAX(now_ns, uses_tracefs(kernel) ? kernel->clear_ns : 0) + CLOSING_TIME;
    kernel->clear_ns = link->gone_ns;
}

static size_t pick_probe(const struct link *link, uint64_t *seed)
{
    double left = roll(seed) * link->rate;
    size_t picked = 0;
    for (size_t i = 0; i < link->count && left >= 0; i++) {
        double rate = link->probes[i].site->store->rate;
        picked = rate ? i : picked;
        left -= rate;
    }
    return picked;
}

static double limit_of(const struct link *link)
{
    bool has_spare = link->next_ns < link->spare_until_ns;
    return link->limit + has_spare * link->spare_rate * (double)(link->next_ns - link->attached_ns);
}

static void run_link(struct kernel *kernel, struct link *link, int64_t until_ns)
{
    struct target *target = kernel->target;
    int64_t out_ns = link->passed_ns ? link->passed_ns + kernel->model->reaction_ns : INT64_MAX;
    while (link->state == BATCH_OPEN && link->next_ns < MIN(until_ns, out_ns)) {
        size_t i = pick_probe(link, &target->seed);
        struct probe *probe = &link->probes[i];
        for (int run = 0; run < probe->site->store->group->burst && link->next_ns < out_ns; run++) {
            if (link->hits++ >= limit_of(link) && !link->passed_ns) {
                link->passed_ns = link->next_ns;
                out_ns = link->passed_ns + kernel->model->reaction_ns;
            }
            probe->permit.holds *= !link->passed_ns;
            link->next_ns +=
                target_hit(target, probe->site, &probe->permit, &link->reports[i], link->next_ns);
        }
        link->next_ns += roll_wait_ns(&target->seed, link->rate);
    }
    if (out_ns <= until_ns)
        detach(kernel, link, out_ns);
}

static void report_link(struct kernel *kernel, struct policy *policy, struct link *link)
{
    if (link->state == BATCH_OPEN && link->hits == link->reported_hits)
        return; /* there is nothing to tell, and most of the time would go on telling it */
    if (link->state == BATCH_CLOSING && link->gone_ns <= kernel->now_ns) {
        link->state = BATCH_GONE;
        link->is_known = false;
        kernel->existing--;
    }
    struct batch_report report = {
        .state = link->state,
        .hits = link->hits,
        .time_ns = kernel->now_ns,
        .passed_ns = link->passed_ns,
        .sites = link->reports,
    };
    policy_note_batch(policy, link - kernel->links, &report);
    memset(link->reports, 0, link->count * sizeof(*link->reports));
    link->reported_hits = link->hits;
}

/* --- Debug registers. Each order is played at once, and reported when its time has come. */

static struct result watch(struct kernel *kernel, const struct order *order)
{
    struct target *target = kernel->target;
    struct debug_register *watch = &kernel->registers[order->watch];
    struct site *site = order->sites[0];
    const struct store *store = site->store;
    bool learns = order->kind == ORDER_LEARN_ADDRESS;
    struct permit permit = {.hold_ns = MIN(kernel->model->max_pause_ns, TRAP_HOLD),
                            .holds = learns ? 0 : UINT8_MAX};
    *watch = (struct debug_register){.until_ns = kernel->now_ns + order->time_ns};

    int64_t now_ns = kernel->now_ns;
    for (uint32_t hits = 0; store->rate && hits <= order->hit_limit; hits++) {
        now_ns += roll_wait_ns(&target->seed, store->rate);
        if (now_ns >= watch->until_ns)
            break;
        now_ns += target_hit(target, site, &permit, &watch->report.site, now_ns);
        watch->report.has_address = learns && !store->looks_private;
        if (watch->report.has_address || hits == order->hit_limit)
            watch->until_ns = now_ns;
    }
    if (!learns) /* its hits are not the site's own to count */
        watch->report.site = (struct site_report){.holds = watch->report.site.holds};
    watch->report.watched_ns = watch->until_ns - kernel->now_ns;
    target->reading.armed_ns += watch->report.watched_ns;
    return (struct result){.cpu_ns = target_arming_cost_ns(target)};
}

static void report_registers(struct kernel *kernel, struct policy *policy, bool withdraws)
{
    for (unsigned number = 0; number < MOST_WATCHES; number++) {
        struct debug_register ended = kernel->registers[number];
        if (!ended.until_ns || (ended.until_ns > kernel->now_ns && !withdraws))
            continue;
        kernel->registers[number].until_ns = 0;
        ended.report.has_address &= !withdraws;
        policy_note_watch(policy, number, &ended.report);
    }
}

/* --- Timer samples. */

static void take_samples(struct kernel *kernel, struct policy *policy, int64_t elapsed_ns)
{
    const struct model *model = kernel->model;
    struct target *target = kernel->target;
    double timed = MIN(MOST_TIMERS / model->threads, 1);
    double samples = model->cores * timed * (double)elapsed_ns / SAMPLE_PERIOD;
    target->reading.samples += roll_around(&target->seed, samples);
    target->reading.timed_switches += model->switches * timed * (double)elapsed_ns / SECOND;
    vec_for_each (number, &kernel->program->running) {
        if (roll(&target->seed) >= pow(1 - kernel->program->groups[*number]->seen, samples))
            policy_note_sample(policy, (struct function_ref){&kernel->program->code, *number});
    }
}

static struct result scan_stacks(struct kernel *kernel, function_ref_vec *found)
{
    double stacks = MIN(kernel->model->threads, STACKS_IN_A_SCAN);
    vec_for_each (number, &kernel->program->running) {
        double missed =
            pow(1 - kernel->program->groups[*number]->seen, stacks * SAMPLES_IN_A_STACK);
        if (roll(&kernel->target->seed) >= missed)
            vec_push(found, (struct function_ref){&kernel->program->code, *number});
    }
    return (struct result){.cpu_ns = (int64_t)stacks * kernel->model->stack_ns};
}

/* --- All of them. */

static struct result dispatch(struct kernel *kernel, const struct order *order)
{
    const struct model *model = kernel->model;
    struct link *link = &kernel->links[order->batch];
    switch (order->kind) {
    case ORDER_SCAN:
        program_scan(kernel->program, model, order->function.number, &kernel->target->seed);
        kernel->target->stats->functions_scanned++;
        kernel->target->stats->stores_known += function_of(order->function)->site_count;
        return (struct result){.cpu_ns =
                                   function_of(order->function)->size * model->scanned_byte_ns};
    case ORDER_FIND_READERS:
    case ORDER_FIND_READS:
    case ORDER_FIND_LOCK:
        break; /* a model has no loads */
    case ORDER_ATTACH:
        return attach(kernel, order);
    case ORDER_PERMIT:
        link = &kernel->links[order->sites[0]->probe / BATCH_SITES];
        link->probes[order->sites[0]->probe % BATCH_SITES].permit =
            given_now(kernel, *order->permits);
        break;
    case ORDER_RAISE_LIMIT:
        link->limit = order->hit_limit;
        break;
    case ORDER_DETACH:
        detach(kernel, link, kernel->now_ns);
        break;
    case ORDER_START_PROFILE:
    case ORDER_STOP_PROFILE:
        kernel->is_profiling = order->kind == ORDER_START_PROFILE;
        return (struct result){.cpu_ns =
                                   model->timer_ns * (int64_t)MIN(model->threads, MOST_TIMERS) / 2};
    case ORDER_SCAN_STACKS:
        return scan_stacks(kernel, order->functions);
    case ORDER_LEARN_ADDRESS:
    case ORDER_WATCH_ADDRESS:
        return watch(kernel, order);
    case ORDER_ATTACH_STACK:
    case ORDER_WATCH_VARIABLE:
        abort(); /* no event that the simulator sends leads to these */
    }
    return (struct result){0};
}

struct result kernel_execute(void *context, const struct order *order)
{
    struct kernel *kernel = context;
    struct result result = dispatch(kernel, order);
    result.began_ns = kernel->now_ns;
    kernel->target->reading.own_cpu_ns += result.cpu_ns;
    return result;
}

void kernel_run_until(struct kernel *kernel, struct policy *policy, int64_t until_ns)
{
    struct target *target = kernel->target;
    if (kernel->is_profiling)
        take_samples(kernel, policy, until_ns - kernel->now_ns);
    vec_remove_if(hold, &target->holds, hold->ended_ns <= kernel->now_ns);
    kernel->now_ns = until_ns;
    for (struct link *link = kernel->links; link < kernel->links + kernel->used; link++) {
        if (!link->is_known)
            continue;
        run_link(kernel, link, until_ns);
        report_link(kernel, policy, link);
    }
    report_registers(kernel, policy, !target->reading.is_watching);
    vec_for_each (near_miss, &target->near_misses)
        policy_note_near_miss(policy, near_miss);
    vec_for_each (site, &target->racing)
        policy_note_overlap(policy, *site, OVERLAP_KNOWN_RACE);
    target->near_misses.count = target->racing.count = 0;
}

void kernel_withdraw(struct kernel *kernel, struct policy *policy)
{
    report_registers(kernel, policy, true);
    for (struct link *link = kernel->links; link < kernel->links + kernel->used; link++) {
        detach(kernel, link, kernel->now_ns);
        link->gone_ns = kernel->now_ns;
        if (link->is_known)
            report_link(kernel, policy, link);
    }
}
