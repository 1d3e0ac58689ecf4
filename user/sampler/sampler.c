#include "sampler/sampler.h"

#include <poll.h>

#include "base/util.h"
#include "probe/machine.h"
#include "proc/park.h"
#include "sampler/campaign.h"
#include "sampler/meter.h"
#include "sampler/tracker.h"

/* A launched program's start-up comes only once, so it gets the budget of this long in advance. */
#define START_UP_CREDIT_TIME (60 * SECOND)
#define START_UP_TIME (10 * SECOND)

#define LONGEST_JUDGING (20 * MILLISECOND)
#define FRESH_EXEC_TIME (5 * MILLISECOND)

enum source {
    CHANGES,
    EXIT,
    WAKE,
};

struct sampler {
    struct sampler_request request;
    struct rig *rig;
    struct tracker *tracker;
    struct budget budget;
    struct meter meter;
    struct campaign *campaign;

    bool dropping_events;
    bool needs_aiming;  /* after an exec, once the new program is mapped */
    int64_t started_ns; /* of the program, if racewatch launched it; else 0 */
    int64_t rest_ns, woke_ns;
    int64_t deaf_ns; /* how long a change may have waited when the loop last woke */
};

static void on_event(void *context, const void *event)
{
    struct sampler *sampler = context;
    if (!sampler->dropping_events)
        campaign_add_event(sampler->campaign, event);
    else if (*(const __u32 *)event == RW_EVENT_PARTNER)
        __sync_fetch_and_add(&sampler->rig->programs->shared->events_lost, 1);
}

/* Events from code that has gone would be read against whatever has taken its place. */
static void drop_events(struct sampler *sampler)
{
    sampler->dropping_events = true;
    ring_drain(sampler->rig->events);
    sampler->dropping_events = false;
    births_forget(sampler->rig->births);
}

static struct error *choose_slots(const struct sampler_request *request, struct rig_request *rig)
{
    const struct sampler_options *options = request->options;
    bool wants_all = options->no_uprobes || options->max_pause_ns > RW_SPIN_MAX_NS;
    int least = 1 + options->has_watch, available;
    TRY(machine_check_debug_registers(process_pid(request->process), wants_all ? RW_SLOTS : least,
                                      &available));
    if (available < least)
        return error_new("--watch needs two debug registers, and the target has one free; stop the "
                         "debugger, perf or other racewatch that uses the rest");
    rig->slots = available;
    rig->ambushes = options->no_uprobes ? 0 : available - options->has_watch;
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

static void begin_campaign(struct sampler *sampler)
{
    const struct sampler_request *request = &sampler->request;
    sampler->campaign = campaign_create(&(struct campaign_setting){
        .options = request->options,
        .rig = sampler->rig,
        .meter = &sampler->meter,
        .run = request->run,
        .listener = request->listener,
        .listener_context = request->listener_context,
    });
}

static struct error *set_up(struct sampler *sampler)
{
    const struct sampler_request *request = &sampler->request;
    struct rig_request rig = {
        .process = request->process,
        .watchdog = request->watchdog,
        .starts_watching = request->launched,
        .on_event = on_event,
        .context = sampler,
    };
    rig.inherited = request->launched && has_one_thread(request->process);
    meter_init(&sampler->meter, request->process, &sampler->budget, &request->run->stats);
    TRY(choose_slots(request, &rig));
    TRY(rig_create(&rig, &sampler->rig));
    budget_init(&sampler->budget, request->options->budget * BUDGET_AIM);
    begin_campaign(sampler);
    return campaign_aim(sampler->campaign);
}

struct error *sampler_create(const struct sampler_request *request, struct sampler **created)
{
    struct sampler *sampler = xcalloc(1, sizeof(*sampler));
    sampler->request = *request;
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
    if (sampler->tracker) {
        sampler_suspend(sampler);
        ring_drain(sampler->rig->events);
        meter_read(&sampler->meter, clock_now());
    }
    campaign_destroy(sampler->campaign);
    tracker_close(sampler->tracker);
    rig_destroy(sampler->rig);
    free(sampler);
}

static void begin_start_up(struct sampler *sampler)
{
    int64_t credit_ns = (int64_t)(sampler->request.options->budget * START_UP_CREDIT_TIME);
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    campaign_prime(sampler->campaign);
    budget_forgive(&sampler->budget, clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
    sampler->started_ns = clock_now();
    for (enum account account = 0; account < ACCOUNT_COUNT; account++)
        budget_advance(&sampler->budget, account,
                       account == ACCOUNT_PARK ? credit_ns : credit_ns / 20);
}

/* The patterns were written for the first program, and need not fit this one. */
static void aim_after_exec(struct sampler *sampler)
{
    struct error *error = campaign_aim(sampler->campaign);
    sampler->needs_aiming = error != NULL;
    error_free(error);
    if (sampler->request.launched && !sampler->needs_aiming)
        begin_start_up(sampler);
}

/*
 * A launched command's next program waits for its tripwires as the first did. That is safe only for
 * one that has had no time to settle in a system call, which the stop would interrupt.
 */
static void follow_exec(struct sampler *sampler)
{
    pid_t pid = process_pid(sampler->request.process);
    struct park park;
    uint64_t ip;
    bool is_fresh = sampler->deaf_ns + clock_now() - sampler->woke_ns < FRESH_EXEC_TIME;
    bool parked = sampler->request.launched && is_fresh && park_request(&park, pid, pid);
    if (parked)
        park_wait(&park, &ip);

    ring_drain(sampler->rig->events);
    campaign_destroy(sampler->campaign);
    drop_events(sampler);
    begin_campaign(sampler);
    aim_after_exec(sampler);
    meter_allow_holds(&sampler->meter);
    if (parked)
        park_release(&park);
}

static void apply_change(struct sampler *sampler, const struct change *change)
{
    switch (change->kind) {
    case CHANGE_THREAD_STARTED:
        rig_add_thread(sampler->rig, change->id);
        sampler->request.run->stats.threads++;
        break;
    case CHANGE_THREAD_ENDED:
        rig_remove_thread(sampler->rig, change->id);
        break;
    case CHANGE_FORKED:
        break; /* see free_children() */
    case CHANGE_CODE_MAPPED:
        if (campaign_refresh_modules(sampler->campaign))
            drop_events(sampler);
        if (sampler->needs_aiming)
            aim_after_exec(sampler);
        break;
    case CHANGE_EXECED:
        follow_exec(sampler);
        break;
    }
}

static void follow_changes(struct sampler *sampler, bool readable)
{
    const change_vec *changes = tracker_take(sampler->tracker, readable, sampler->budget.pace);
    vec_for_each (change, changes)
        apply_change(sampler, change);
}

/*
 * A forked child keeps the probes, and pays for each hit with no program run to count it. Closing a
 * link takes its probes out of the child too; those attached afterwards do not reach it.
 */
static void free_children(struct sampler *sampler, int64_t now_ns)
{
    if (tracker_take_lasting_fork(sampler->tracker, now_ns) &&
        !sampler->request.options->no_uprobes)
        campaign_withdraw(sampler->campaign);
}

/* Go handles every signal, so ignores none; and a start-up race needs the main thread parked. */
static void decide_parking(struct sampler *sampler, int64_t now_ns)
{
    bool starting = sampler->started_ns && now_ns - sampler->started_ns < START_UP_TIME;
    sampler->rig->ambush_setting.signs.starting = starting;
    sampler->rig->ambush_setting.may_park_any = starting || campaign_is_go(sampler->campaign);
}

/* Judging takes long only when a module's debug information is first read. */
static void judge_events(struct sampler *sampler)
{
    int64_t began_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    ring_drain(sampler->rig->events);
    int64_t cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns;
    int64_t loading_ns = MAX(cost_ns - LONGEST_JUDGING, 0);
    budget_forgive(&sampler->budget, loading_ns);
    budget_borrow(&sampler->budget, loading_ns);
}

struct error *sampler_start(struct sampler *sampler)
{
    TRY(tracker_open(sampler->request.process, &sampler->tracker));
    follow_changes(sampler, true);
    rig_tend(sampler->rig, clock_now(), sampler->budget.pace);
    meter_start(&sampler->meter, sampler->rig);
    if (sampler->request.launched)
        begin_start_up(sampler);
    sampler->woke_ns = clock_now();
    decide_parking(sampler, sampler->woke_ns);
    meter_allow_holds(&sampler->meter);
    return NULL;
}

struct error *sampler_step(struct sampler *sampler, int wake_fd, bool *ended)
{
    struct pollfd fds[] = {
        [CHANGES] = {.fd = tracker_fd(sampler->tracker), .events = POLLIN},
        [EXIT] = {.fd = process_exit_fd(sampler->request.process), .events = POLLIN},
        [WAKE] = {.fd = wake_fd, .events = POLLIN},
    };
    struct timespec rest = clock_timespec(sampler->rest_ns);
    sampler->deaf_ns = fds[CHANGES].fd < 0 ? FRESH_EXEC_TIME : clock_now() - sampler->woke_ns;
    ppoll(fds, ARRAY_SIZE(fds), &rest, NULL);
    sampler->woke_ns = clock_now();
    *ended = fds[EXIT].revents;
    if (*ended)
        return NULL;
    pid_t tracer = guard_visit(sampler->rig->guard);
    if (tracer)
        return error_new(
            "process %d began to trace the target, and its breakpoints cannot be mixed "
            "with probes; racewatch has left, and can be run again when it has gone",
            tracer);
    follow_changes(sampler, fds[CHANGES].revents);

    int64_t now_ns = clock_now();
    free_children(sampler, now_ns);
    decide_parking(sampler, now_ns);
    rig_tend(sampler->rig, now_ns, sampler->budget.pace);
    meter_read(&sampler->meter, now_ns);
    judge_events(sampler);
    meter_allow_holds(&sampler->meter);
    sampler->rest_ns = campaign_advance(sampler->campaign, now_ns);
    return NULL;
}

void sampler_suspend(struct sampler *sampler)
{
    campaign_withdraw(sampler->campaign);
    rig_halt(sampler->rig);
}

struct error *sampler_resume(struct sampler *sampler)
{
    return rig_resume(sampler->rig);
}
