#include "sampler/sampler.h"

#include <poll.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/util.h"
#include "policy/tunables.h"
#include "probe/machine.h"
#include "proc/claim.h"
#include "proc/park.h"
#include "sampler/change_poller.h"
#include "sampler/cpu_limits.h"
#include "sampler/exec_session.h"
#include "sampler/forks.h"
#include "sampler/reloads.h"

#define LEAST_USEFUL_SHARE 0.0025
#define FRESH_EXEC_TIME (5 * MILLISECOND)

struct sampler {
    struct sampler_request request;
    struct sampler_options options; /* those of the request, as far as the target allows them */
    int claim;
    struct bpf_session *bpf;
    struct change_poller *poller;
    struct forks forks;
    struct reloads reloads;
    struct meter meter;
    module_vec opened; /* ahead of the first exec session, which takes them */
    struct exec_session *session;
    struct cpu_limits cpu_limits;

    bool has_lost_main_thread;
    bool dropping_events;
    int64_t code_checked_ns; /* for the events that are being read; 0 if not yet */
    bool program_has_ended;  /* by an exec that is not to be followed */
    bool needs_aiming;       /* after an exec, once the new program is mapped */
    bool code_is_unread;     /* while a forking server has had only one thread */
    int64_t rest_ns, woke_ns;
    int64_t deaf_ns; /* how long a change may have waited when the loop last woke */
};

/* --- Events from the BPF programs. */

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
        __sync_fetch_and_add(&bpf_session_programs(sampler->bpf)->shared->events_lost, 1);
}

static void read_events(struct sampler *sampler)
{
    bpf_session_read_events(sampler->bpf);
    sampler->code_checked_ns = 0;
    sampler->dropping_events = false;
}

/* Events from code that has gone would be read against whatever has taken its place. */
static void drop_events(struct sampler *sampler)
{
    sampler->dropping_events = true;
    read_events(sampler);
    thread_starts_forget(bpf_session_thread_starts(sampler->bpf));
}

static void judge_events(struct sampler *sampler)
{
    int64_t began_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    read_events(sampler);
    meter_note_work(&sampler->meter, clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

/* --- Readings for the meter, and what it allows. */

static struct reading take_reading(struct sampler *sampler, int64_t now_ns, bool is_first)
{
    struct reading reading;
    bpf_session_read(sampler->bpf, &reading, &sampler->request.run->stats);
    reading.time_ns = now_ns;
    reading.own_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    if (is_first || meter_wants_target_cpu(&sampler->meter, &reading))
        reading.target_cpu_ns = process_cpu_ns(sampler->request.process);
    return reading;
}

static void read_meter(struct sampler *sampler, int64_t now_ns)
{
    struct reading reading = take_reading(sampler, now_ns, false);
    meter_read(&sampler->meter, &reading);
}

static void allow_holds(struct sampler *sampler)
{
    const struct meter *meter = &sampler->meter;
    struct hold_settings *settings = bpf_session_hold_settings(sampler->bpf);
    settings->signs.usual_cores = meter->usual_cores;
    settings->signs.starting = meter->is_starting;
    /* Go handles every signal, so ignores none; and a start-up race needs the main thread parked.
     */
    settings->may_park_any = meter->is_starting || exec_session_is_go(sampler->session);
    bpf_session_watch(sampler->bpf, meter->watching.on);
    SHARED_STORE(bpf_session_programs(sampler->bpf)->shared->max_pause_ns,
                 MIN(sampler->options.max_pause_ns, meter_longest_hold_ns(meter)));
    bpf_session_allow_holds(sampler->bpf, meter_hold_credit_ns(meter, ACCOUNT_SPIN),
                            meter_hold_credit_ns(meter, ACCOUNT_PARK));
}

static void stop_watching(struct sampler *sampler)
{
    sampler->meter.watching.on = false;
    bpf_session_watch(sampler->bpf, false);
}

/* --- Changes in the target. */

static void begin_session(struct sampler *sampler)
{
    const struct sampler_request *request = &sampler->request;
    request->run->stats.runs_without_uprobes |= request->options->no_uprobes;
    sampler->session = exec_session_create(&(struct exec_session_setup){
        .process = request->process,
        .options = request->options,
        .opened = &sampler->opened,
        .bpf = sampler->bpf,
        .meter = &sampler->meter,
        .run = request->run,
        .listener = request->listener,
        .listener_context = request->listener_context,
    });
    if (!sampler->code_is_unread)
        exec_session_refresh_modules(sampler->session, NULL);
}

static void begin_start_up(struct sampler *sampler)
{
    process_note_owner(sampler->request.process);
    exec_session_prime(sampler->session);
    forks_start_over(&sampler->forks);
    meter_begin_start_up(&sampler->meter, clock_now());
}

/* NULL if there is none. */
static char *find_obstacle_to_probes(struct sampler *sampler, const module_vec *modules)
{
    const struct process *process = sampler->request.process;
    /* The kernel places a probe only in the memory of a process's main thread. */
    if (sampler->has_lost_main_thread)
        return xasprintf("the main thread of process %d has ended, so it cannot be probed",
                         process_pid(process));
    AUTO_FREE char *sign = sampler->options.force_uprobes ? NULL : modules_find_patcher(modules);
    if (!sign)
        return NULL;
    sampler->request.run->stats.runs_self_patching = 1;
    return xasprintf("process %d may patch or copy its own code, which probes would break: %s",
                     process_pid(process), sign);
}

/* If the target cannot be probed, or must not be: says why, and changes the options. */
static bool give_up_probes(struct sampler *sampler, const module_vec *modules)
{
    AUTO_FREE char *why =
        sampler->options.no_uprobes ? NULL : find_obstacle_to_probes(sampler, modules);
    if (!why)
        return false;
    sampler->options.no_uprobes = true;
    escape_print_line(stderr,
                      "racewatch: %s; sampling as with --no-uprobes, which finds fewer races", why);
    return true;
}

/* Goes on without probes, if it must. */
static void review_probes(struct sampler *sampler)
{
    if (!give_up_probes(sampler, exec_session_modules(sampler->session)))
        return;
    exec_session_withdraw(sampler->session);
    read_events(sampler);
    exec_session_destroy(sampler->session);
    bpf_session_end_uprobe_holds(sampler->bpf);
    begin_session(sampler);
    error_free(exec_session_aim(sampler->session));
}

/* The patterns were written for the first program, and need not fit this one. */
static void aim_again(struct sampler *sampler)
{
    struct error *error = exec_session_aim(sampler->session);
    sampler->needs_aiming = error != NULL;
    error_free(error);
    if (sampler->request.launched && !sampler->needs_aiming)
        begin_start_up(sampler);
}

static void follow_mappings(struct sampler *sampler)
{
    if (sampler->code_is_unread)
        return;
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (exec_session_refresh_modules(sampler->session, reloads_put_off(&sampler->reloads)))
        drop_events(sampler);
    review_probes(sampler);
    reloads_note(&sampler->reloads, exec_session_modules(sampler->session),
                 clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns, sampler->meter.budget.pace);
    if (sampler->needs_aiming)
        aim_again(sampler);
}

/*
 * A launched command's next program waits for its tripwires as the first did. That is safe only for
 * one that has had no time to settle in a system call, which the stop would interrupt.
 */
static void follow_exec(struct sampler *sampler, bool heard_at_once)
{
    pid_t pid = process_pid(sampler->request.process);
    struct park park;
    uint64_t ip;
    bool is_fresh = sampler->deaf_ns + clock_now() - sampler->woke_ns < FRESH_EXEC_TIME;
    bool parked = heard_at_once && is_fresh && park_request(&park, pid, pid);
    if (parked)
        park_wait(&park, &ip);

    exec_session_destroy(sampler->session);
    bpf_session_follow_exec(sampler->bpf);
    forks_start_over(&sampler->forks);
    reloads_forget(&sampler->reloads);
    drop_events(sampler);
    sampler->code_is_unread = false;
    begin_session(sampler);
    review_probes(sampler);
    aim_again(sampler);
    allow_holds(sampler);
    if (parked)
        park_release(&park);
}

static struct error *follow_changes(struct sampler *sampler, bool readable)
{
    const change_vec *changes =
        change_poller_take(sampler->poller, readable, sampler->meter.budget.pace);
    vec_for_each (change, changes) {
        switch (change->kind) {
        case CHANGE_THREAD_STARTED:
            bpf_session_add_thread(sampler->bpf, change->id);
            sampler->request.run->stats.threads++;
            break;
        case CHANGE_THREAD_ENDED:
            bpf_session_remove_thread(sampler->bpf, change->id);
            break;
        case CHANGE_CODE_MAPPED:
            follow_mappings(sampler);
            break;
        case CHANGE_EXECED:
            sampler->program_has_ended = sampler->options.ends_at_exec;
            if (sampler->program_has_ended)
                return NULL;
            follow_exec(sampler, change->id != 0);
            break;
        case CHANGE_MAIN_ENDED:
            sampler->has_lost_main_thread = true;
            review_probes(sampler);
            break;
        case CHANGE_OVERGROWN:
            return process_too_many_threads(sampler->request.process, change->id);
        }
    }
    if (reloads_are_due(&sampler->reloads))
        follow_mappings(sampler);
    return NULL;
}

/* Takes the probes out if a fork has inherited them. */
static void follow_forks(struct sampler *sampler, int64_t now_ns)
{
    struct fork_exposure exposure = forks_look(&sampler->forks, now_ns);
    sampler->request.run->stats.forks += exposure.found;
    if (!exposure.found || !exec_session_has_probes(sampler->session))
        return;
    exec_session_free_forks(sampler->session, exposure.cores, exposure.time_ns);
    forks_note_probes(&sampler->forks, false);
}

/* --- Setting up. */

static struct error *choose_slots(const struct sampler_request *request,
                                  struct bpf_session_request *bpf)
{
    const struct sampler_options *options = request->options;
    int least = 1 + options->has_watch, available;
    TRY(machine_check_debug_registers(process_living_thread(request->process), RW_SLOTS,
                                      &available));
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

/* Most such servers never start a thread, and reading their code would be all that they cost. */
static bool may_leave_code_unread(const struct sampler_request *request)
{
    bool has_names_to_check = options_have_aim(request->options) || request->options->exclude.count;
    return !request->launched && !has_names_to_check && has_one_thread(request->process) &&
           process_has_children(request->process);
}

static struct error *set_up(struct sampler *sampler)
{
    const struct sampler_request *request = &sampler->request;
    struct bpf_session_request bpf = {
        .process = request->process,
        .watchdog = request->watchdog,
        .is_launched = request->launched,
        .on_event = on_event,
        .context = sampler,
    };
    TRY(claim_process(request->process, &sampler->claim));
    watchdog_protect(request->watchdog, request->process);
    struct meter_setup meter = {
        .share = request->options->budget,
        .launch_pauses_ns = request->options->launch_pauses_ns,
        .cpu_quota = process_cpu_quota(request->process),
        .stats = &request->run->stats,
        .time_ns = clock_now(),
        .target_cpu_ns = process_cpu_ns(request->process),
    };
    sampler->has_lost_main_thread = process_has_lost_main_thread(request->process);
    sampler->code_is_unread = may_leave_code_unread(request);
    if (!sampler->code_is_unread)
        modules_refresh(&sampler->opened, request->process, NULL);
    give_up_probes(sampler, &sampler->opened);
    TRY(choose_slots(request, &bpf));
    TRY(bpf_session_create(&bpf, &sampler->bpf));
    meter.prices = bpf_session_prices(sampler->bpf);
    meter_init(&sampler->meter, &meter);
    sampler->cpu_limits = (struct cpu_limits){
        .process = request->process,
        .stats = &request->run->stats,
        .hold_settings = bpf_session_hold_settings(sampler->bpf),
    };
    begin_session(sampler);
    struct error *unfit = sampler->code_is_unread ? NULL : exec_session_aim(sampler->session);
    if (request->is_unfit)
        *request->is_unfit = unfit && options_have_aim(request->options);
    return unfit;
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
        read_events(sampler);
        read_meter(sampler, clock_now());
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

struct error *sampler_start(struct sampler *sampler)
{
    if (sampler->meter.budget.share / BUDGET_AIM < LEAST_USEFUL_SHARE)
        fputs("racewatch: a budget under 0.25% of a core may all go on following the target; raise "
              "--budget if nothing is held\n",
              stderr);
    int64_t sideband_ns = sampler->request.launched ? START_UP_TIME : 0;
    TRY(forks_open(&sampler->forks, sampler->request.process));
    TRY(change_poller_open(sampler->request.process, sideband_ns, &sampler->poller));
    TRY(follow_changes(sampler, true));
    TRY(cpu_limits_review(&sampler->cpu_limits, clock_now()));
    bpf_session_tend(sampler->bpf, clock_now(), meter_high_switch_rate(&sampler->meter));
    struct reading first = take_reading(sampler, clock_now(), true);
    meter_start(&sampler->meter, &first);
    if (sampler->request.launched)
        begin_start_up(sampler);
    sampler->woke_ns = clock_now();
    allow_holds(sampler);
    return NULL;
}

/* --- The loop. */

enum source {
    CHANGES,
    EXIT,
    WAKE,
    WATCHDOG,
};

static struct error *visit_guard(struct sampler *sampler, bool watchdog_has_ended)
{
    if (watchdog_has_ended)
        return error_new("the watchdog, rw-watchdog, was killed, and without it the target is not "
                         "safe; racewatch has left, and can be run again");
    struct guard_news news = bpf_session_visit_guard(sampler->bpf);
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
    bool has_forked = sampler->forks.any_seen || sampler->code_is_unread;
    return has_forked && sampler->meter.last.threads == 1 && !sampler->meter.is_starting;
}

static void stand_by(struct sampler *sampler, int64_t elapsed_ns)
{
    exec_session_withdraw(sampler->session);
    stop_watching(sampler);
    sampler->request.run->stats.single_thread_ns += elapsed_ns;
    sampler->rest_ns = SECOND;
}

static void read_code(struct sampler *sampler)
{
    int64_t began_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    sampler->code_is_unread = false;
    sampler->needs_aiming = true;
    sampler->rest_ns = 0;
    follow_mappings(sampler);
    meter_note_work(&sampler->meter, clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns);
}

static void advance(struct sampler *sampler, int64_t now_ns)
{
    /* A test is often over before its last overlap has been judged against its source. */
    if (sampler->meter.is_starting && !process_note_owner(sampler->request.process))
        return;
    allow_holds(sampler);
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
    TRY(programs_check(bpf_session_programs(sampler->bpf)));
    TRY(follow_changes(sampler, fds[CHANGES].revents));
    *ended = sampler->program_has_ended;
    if (*ended)
        return NULL;

    if (!fds[CHANGES].revents || forks_rest_ns(&sampler->forks, clock_now()) <= 0)
        follow_forks(sampler, clock_now());

    int64_t now_ns = clock_now();
    TRY(cpu_limits_review(&sampler->cpu_limits, now_ns));
    bpf_session_tend(sampler->bpf, now_ns, meter_high_switch_rate(&sampler->meter));
    int64_t elapsed_ns = now_ns - sampler->meter.last.time_ns;
    read_meter(sampler, now_ns);
    judge_events(sampler);
    if (has_nothing_to_sample(sampler))
        stand_by(sampler, elapsed_ns);
    else if (sampler->code_is_unread)
        read_code(sampler);
    else if (!fds[WAKE].revents) /* no new probes if a signal may be about to end the run */
        advance(sampler, now_ns);
    return NULL;
}

void sampler_set_portion(struct sampler *sampler, double portion)
{
    meter_set_portion(&sampler->meter, portion);
}

void sampler_suspend(struct sampler *sampler)
{
    exec_session_withdraw(sampler->session);
    bpf_session_halt(sampler->bpf);
    stop_watching(sampler);
}

struct error *sampler_resume(struct sampler *sampler)
{
    return bpf_session_resume(sampler->bpf);
}
