#include "sampler/sampler.h"

#include <poll.h>

#include "base/util.h"
#include "probe/machine.h"
#include "proc/claim.h"
#include "sampler/sampler_parts.h"

/* A launched program's start-up comes only once, so it gets the budget of this long in advance. */
#define START_UP_CREDIT_TIME (60 * SECOND)
#define START_UP_TIME (10 * SECOND)

#define LEAST_USEFUL_SHARE 0.0025
#define LONGEST_JUDGING (20 * MILLISECOND)

enum source {
    CHANGES,
    EXIT,
    WAKE,
    WATCHDOG,
};

static void on_event(void *context, const void *event)
{
    struct sampler *sampler = context;
    bool is_partner = *(const __u32 *)event == RW_EVENT_PARTNER;
    const struct rw_snapshot *partner = event;
    if (is_partner && (int64_t)partner->taken_ns >= sampler->code_checked_ns) {
        sampler->code_checked_ns = clock_now();
        sampler->dropping_events |= change_poller_code_has_gone(sampler->poller);
    }
    if (!sampler->dropping_events)
        exec_session_add_event(sampler->session, event);
    else if (is_partner)
        __sync_fetch_and_add(&sampler->bpf->programs->shared->events_lost, 1);
}

void sampler_read_events(struct sampler *sampler)
{
    ring_drain(sampler->bpf->events);
    sampler->code_checked_ns = 0;
    sampler->dropping_events = false;
}

static struct error *choose_slots(const struct sampler_request *request,
                                  struct bpf_session_request *bpf)
{
    const struct sampler_options *options = request->options;
    bool wants_all = options->no_uprobes || options->max_pause_ns > RW_SPIN_MAX_NS;
    int least = 1 + options->has_watch, available;
    TRY(machine_check_debug_registers(process_living_thread(request->process),
                                      wants_all ? RW_SLOTS : least, &available));
    if (available < least)
        return error_new("--watch needs two debug registers, and the target has one free; stop the "
                         "debugger, perf or other racewatch that uses the rest");
    bpf->slots = available;
    bpf->uprobe_slots = options->no_uprobes ? 0 : available - options->has_watch;
    return NULL;
}

static bool has_one_thread(const struct process *process)
{
    tid_vec threads = {0};
    process_threads(process, &threads);
    size_t count = threads.count;
    vec_free(&threads);
    return count == 1;
}

void sampler_begin_session(struct sampler *sampler)
{
    const struct sampler_request *request = &sampler->request;
    request->run->stats.runs_without_uprobes |= request->options->no_uprobes;
    sampler->session = exec_session_create(&(struct exec_session_setup){
        .options = request->options,
        .opened = &sampler->opened,
        .bpf = sampler->bpf,
        .meter = &sampler->meter,
        .run = request->run,
        .listener = request->listener,
        .listener_context = request->listener_context,
    });
}

static struct error *set_up(struct sampler *sampler)
{
    const struct sampler_request *request = &sampler->request;
    struct bpf_session_request bpf = {
        .process = request->process,
        .watchdog = request->watchdog,
        .starts_watching = request->launched,
        .on_event = on_event,
        .context = sampler,
    };
    TRY(claim_process(request->process, &sampler->claim));
    watchdog_protect(request->watchdog, request->process);
    bpf.inherited = request->launched && has_one_thread(request->process);
    meter_init(&sampler->meter, request->process, &sampler->budget, &request->run->stats);
    sampler->has_lost_main_thread = process_has_lost_main_thread(request->process);
    modules_refresh(&sampler->opened, request->process, NULL);
    sampler_give_up_probes(sampler, &sampler->opened);
    TRY(choose_slots(request, &bpf));
    TRY(bpf_session_create(&bpf, &sampler->bpf));
    sampler->meter.bpf = sampler->bpf;
    budget_init(&sampler->budget,
                request->options->budget * BUDGET_AIM * cpu_limits_budget_scale(request->process));
    sampler_begin_session(sampler);
    return exec_session_aim(sampler->session);
}

struct error *sampler_create(const struct sampler_request *request, struct sampler **created)
{
    struct sampler *sampler = xcalloc(1, sizeof(*sampler));
    sampler->claim = -1;
    sampler->request = *request;
    sampler->options = *request->options;
    sampler->request.options = &sampler->options;
    struct error *error = set_up(sampler);
    if (error)
        sampler_destroy(sampler);
    else
        *created = sampler;
    return error;
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->poller) {
        sampler_suspend(sampler);
        sampler_read_events(sampler);
        meter_read(&sampler->meter, clock_now());
    }
    exec_session_destroy(sampler->session);
    modules_free(&sampler->opened);
    reloads_forget(&sampler->reloads);
    forks_close(&sampler->forks);
    change_poller_close(sampler->poller);
    bpf_session_destroy(sampler->bpf);
    cleanup_close(&sampler->claim);
    free(sampler);
}

void sampler_begin_start_up(struct sampler *sampler)
{
    int64_t credit_ns = (int64_t)(sampler->request.options->budget * START_UP_CREDIT_TIME);
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    exec_session_prime(sampler->session);
    budget_forgive(&sampler->budget, clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    sampler->started_ns = clock_now();
    forks_start_over(&sampler->forks);
    for (enum account account = 0; account < ACCOUNT_COUNT; account++)
        budget_advance(&sampler->budget, account,
                       account == ACCOUNT_PARK ? credit_ns : credit_ns / 20);
}

/* Go handles every signal, so ignores none; and a start-up race needs the main thread parked. */
static void decide_parking(struct sampler *sampler, int64_t now_ns)
{
    bool starting = sampler->started_ns && now_ns - sampler->started_ns < START_UP_TIME;
    sampler->bpf->hold_settings.signs.starting = starting;
    sampler->bpf->hold_settings.may_park_any = starting || exec_session_is_go(sampler->session);
}

/* Judging takes long only when a module's debug information is first read. */
static void judge_events(struct sampler *sampler)
{
    int64_t began_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    sampler_read_events(sampler);
    int64_t cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    int64_t loading_ns = MAX(cost_ns - LONGEST_JUDGING, 0);
    budget_forgive(&sampler->budget, loading_ns);
    budget_borrow(&sampler->budget, loading_ns);
}

struct error *sampler_start(struct sampler *sampler)
{
    if (sampler->budget.share / BUDGET_AIM < LEAST_USEFUL_SHARE)
        fputs("racewatch: a budget under 0.25% of a core may all go on following the target; raise "
              "--budget if nothing is held\n",
              stderr);
    int64_t sideband_ns = sampler->request.launched ? START_UP_TIME : 0;
    TRY(forks_open(&sampler->forks, sampler->request.process));
    TRY(change_poller_open(sampler->request.process, sideband_ns, &sampler->poller));
    TRY(sampler_follow_changes(sampler, true));
    TRY(cpu_limits_review(&sampler->cpu_limits, sampler->bpf, clock_now()));
    bpf_session_tend(sampler->bpf, clock_now(), sampler->budget.pace);
    meter_start(&sampler->meter);
    if (sampler->request.launched)
        sampler_begin_start_up(sampler);
    sampler->woke_ns = clock_now();
    decide_parking(sampler, sampler->woke_ns);
    meter_allow_holds(&sampler->meter);
    return NULL;
}

static struct error *visit_guard(struct sampler *sampler, bool watchdog_has_ended)
{
    if (watchdog_has_ended)
        return error_new("the watchdog, rw-watchdog, was killed, and without it the target is not "
                         "safe; racewatch has left, and can be run again");
    struct guard_news news = guard_visit(sampler->bpf->guard);
    if (news.tracer)
        return error_new(
            "process %d began to trace the target, and its breakpoints cannot be mixed "
            "with probes; racewatch has left, and can be run again when it has gone",
            news.tracer);
    if (news.frozen_ns)
        fprintf(stderr, "racewatch: frozen for %.1f s, with its probes left in; sampling goes on\n",
                (double)news.frozen_ns / SECOND);
    return NULL;
}

/* One thread has nothing to race with, and its forks would pay for probes that wait for another. */
static bool has_nothing_to_sample(const struct sampler *sampler)
{
    return sampler->forks.any_seen && sampler->bpf->thread_stats.entries.count == 1 &&
           !sampler->bpf->hold_settings.signs.starting;
}

static void stand_by(struct sampler *sampler, int64_t elapsed_ns)
{
    exec_session_withdraw(sampler->session);
    meter_stop_watching(&sampler->meter);
    sampler->request.run->stats.single_thread_ns += elapsed_ns;
    sampler->rest_ns = SECOND;
}

static void advance(struct sampler *sampler, int64_t now_ns)
{
    meter_allow_holds(&sampler->meter);
    sampler->rest_ns = exec_session_advance(sampler->session, now_ns);
    forks_note_probes(&sampler->forks, exec_session_has_probes(sampler->session));
}

struct error *sampler_step(struct sampler *sampler, int wake_fd, bool *ended)
{
    struct pollfd fds[] = {
        [CHANGES] = {.fd = change_poller_fd(sampler->poller), .events = POLLIN},
        [EXIT] = {.fd = process_exit_fd(sampler->request.process), .events = POLLIN},
        [WAKE] = {.fd = wake_fd, .events = POLLIN},
        [WATCHDOG] = {.fd = watchdog_exit_fd(sampler->request.watchdog), .events = POLLIN},
    };
    int64_t rest_ns = MIN(sampler->rest_ns, change_poller_rest_ns(sampler->poller));
    struct timespec rest =
        clock_timespec(CLAMP(forks_rest_ns(&sampler->forks, clock_now()), 0, rest_ns));
    sampler->deaf_ns = fds[CHANGES].fd < 0 ? FRESH_EXEC_TIME : clock_now() - sampler->woke_ns;
    ppoll(fds, ARRAY_SIZE(fds), &rest, NULL);
    sampler->woke_ns = clock_now();
    *ended = fds[EXIT].revents;
    if (*ended)
        return NULL;
    TRY(visit_guard(sampler, fds[WATCHDOG].revents));
    TRY(programs_check(sampler->bpf->programs));
    TRY(sampler_follow_changes(sampler, fds[CHANGES].revents));
    *ended = sampler->program_has_ended;
    if (*ended)
        return NULL;

    if (!fds[CHANGES].revents || forks_rest_ns(&sampler->forks, clock_now()) <= 0)
        sampler_follow_forks(sampler, clock_now());

    int64_t now_ns = clock_now();
    TRY(cpu_limits_review(&sampler->cpu_limits, sampler->bpf, now_ns));
    decide_parking(sampler, now_ns);
    bpf_session_tend(sampler->bpf, now_ns, sampler->budget.pace);
    int64_t elapsed_ns = now_ns - sampler->meter.last.time_ns;
    meter_read(&sampler->meter, now_ns);
    judge_events(sampler);
    if (has_nothing_to_sample(sampler))
        stand_by(sampler, elapsed_ns);
    else if (!fds[WAKE].revents) /* no new probes if a signal may be about to end the run */
        advance(sampler, now_ns);
    return NULL;
}

void sampler_suspend(struct sampler *sampler)
{
    exec_session_withdraw(sampler->session);
    bpf_session_halt(sampler->bpf);
    meter_stop_watching(&sampler->meter);
}

struct error *sampler_resume(struct sampler *sampler)
{
    return bpf_session_resume(sampler->bpf);
}
