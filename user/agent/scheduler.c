#include "agent/scheduler.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include "agent/log.h"
#include "base/clock.h"
#include "base/util.h"

#define MOST_TURNS 8
/* Reading all of /proc is dear on a large node: it may take this much of the budget. */
#define SEARCH_SHARE 0.1
#define SHORTEST_SEARCH_INTERVAL (2 * SECOND)

static const struct pod_container *container_of(const struct scheduler *scheduler,
                                                const struct process_entry *process)
{
    return scheduler->pods ? pods_find(scheduler->pods, process->ids.container) : NULL;
}

static bool is_opted_in(const struct scheduler *scheduler, const struct process_entry *process)
{
    return rules_match(&scheduler->config->rules, process, container_of(scheduler, process));
}

/* False, with nothing to free, unless it still runs and is still opted in. */
static bool look_up_target(const struct scheduler *scheduler, struct process_id id,
                           struct process_entry *process)
{
    if (!process_entry_read(id.pid, process))
        return false;
    if (process->start_ticks == id.start_ticks && is_opted_in(scheduler, process))
        return true;
    process_entry_free(process);
    return false;
}

static void offer(struct scheduler *scheduler, const struct process_entry *process, int64_t now_ns)
{
    const struct pod_container *container = container_of(scheduler, process);
    AUTO_FREE char *workload = container ? xasprintf("%s %s %s", container->pod_namespace,
                                                     container->name, process->executable)
                                         : xstrdup(process->executable);
    run_queue_offer(&scheduler->queue, workload,
                    (struct process_id){process->pid, process->start_ticks}, now_ns);
    scheduler->targets++;
}

static void search(struct scheduler *scheduler, int64_t now_ns)
{
    int64_t began_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    process_vec processes = {0};
    if (scheduler->config->rules.count)
        log_error(process_list_take(&processes));
    scheduler->targets = 0;
    vec_for_each (process, &processes) {
        if (process->threads > 1 && is_opted_in(scheduler, process))
            offer(scheduler, process, now_ns);
    }
    process_list_free(&processes);
    run_queue_drop_absent(&scheduler->queue, now_ns);

    double cost_ns = (double)(clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns);
    double interval_ns = cost_ns / (SEARCH_SHARE * scheduler->config->budget);
    scheduler->next_search_ns =
        now_ns + (int64_t)CLAMP(interval_ns, SHORTEST_SEARCH_INTERVAL, 600 * SECOND);
}

static void pay(struct scheduler *scheduler, enum expense expense, int64_t *paid_ns, int64_t due_ns)
{
    node_budget_spend(&scheduler->budget, expense, MAX(due_ns - *paid_ns, 0));
    *paid_ns = MAX(due_ns, *paid_ns);
}

/* `cpu_ns` is what the kernel counted, which has the start and the exit too; or 0. */
static void pay_for_turn(struct scheduler *scheduler, struct turn *turn, const struct stats *stats,
                         int64_t cpu_ns)
{
    int64_t loading_ns = (int64_t)stats->loading_ns;
    pay(scheduler, EXPENSE_SAMPLING, &turn->sampling_ns,
        (int64_t)stats_cost_ns(stats) - loading_ns);
    pay(scheduler, EXPENSE_LOADING, &turn->loading_ns,
        MAX(loading_ns, cpu_ns - (int64_t)stats->cost_own_ns));
}

static void follow_turn(struct scheduler *scheduler, struct turn *turn, int64_t now_ns)
{
    struct run run;
    if (archive_read(scheduler->archive, turn->stamp, false, &run)) {
        pay_for_turn(scheduler, turn, &run.stats, 0);
        run_free(&run);
    }

    struct process_entry process;
    bool may_go_on = look_up_target(scheduler, turn->target, &process);
    if (may_go_on)
        process_entry_free(&process);
    if (!may_go_on || node_budget_is_overdrawn(&scheduler->budget) ||
        archive_size(scheduler->archive) > scheduler->config->max_size)
        child_stop(&turn->child, now_ns);
    child_supervise(&turn->child, now_ns);
}

static void end_turn(struct scheduler *scheduler, struct turn *turn, struct error *error,
                     int64_t cpu_ns, int64_t now_ns)
{
    struct run run = {0};
    bool has_recording = archive_read(scheduler->archive, turn->stamp, true, &run);
    pay_for_turn(scheduler, turn, &run.stats, cpu_ns);
    if (has_recording) {
        totals_add_run(&scheduler->totals, &run);
        run_free(&run);
    }
    archive_trim_coverage(scheduler->archive, scheduler->config->max_size);
    run_queue_end_turn(&scheduler->queue, turn->target, !error, now_ns);

    /* A target that ended before the sampler could attach was not refused. */
    if (error && (has_recording || process_is_alive(turn->target.pid, turn->target.start_ticks))) {
        log_line("cannot sample %s (pid %d): %s", turn->executable, turn->target.pid,
                 error_text(error));
        scheduler->totals.outcomes[has_recording ? TURN_FAILED : TURN_REFUSED]++;
    } else if (has_recording) {
        scheduler->totals.outcomes[TURN_SAMPLED]++;
    }
    error_free(error);
    free(turn->executable);
}

static void begin_turn(struct scheduler *scheduler, const struct process_entry *process,
                       int64_t now_ns)
{
    struct turn turn = {
        .target = {process->pid, process->start_ticks},
        .executable = xstrdup(process->executable),
        .stamp = archive_begin(scheduler->archive),
    };
    AUTO_FREE char *recording = archive_path(scheduler->archive, turn.stamp);
    struct child_request request = {
        .program = scheduler->program,
        .recording = recording,
        .config = scheduler->config,
        .state = scheduler->archive->state,
        .target = turn.target,
        .executable = turn.executable,
        .container = container_of(scheduler, process),
    };
    struct error *error = child_start(&request, now_ns, &turn.child);
    if (error)
        end_turn(scheduler, &turn, error, 0, now_ns);
    else
        vec_push(&scheduler->turns, turn);
}

static void begin_next_turn(struct scheduler *scheduler, int64_t now_ns)
{
    struct process_id next;
    struct process_entry process;
    if (!run_queue_begin_turn(&scheduler->queue, now_ns, &next))
        return;
    if (look_up_target(scheduler, next, &process)) {
        begin_turn(scheduler, &process, now_ns);
        process_entry_free(&process);
    } else {
        run_queue_end_turn(&scheduler->queue, next, true, now_ns);
    }
}

static void settle_accounts(struct scheduler *scheduler, int64_t now_ns)
{
    struct node_budget *budget = &scheduler->budget;
    budget->share = scheduler->config->budget;
    budget->turn_ns = scheduler->config->turn_ns;
    node_budget_earn(budget, scheduler->paid_until_ns ? now_ns - scheduler->paid_until_ns : 0);
    scheduler->paid_until_ns = now_ns;
    node_budget_spend(budget, EXPENSE_AGENT,
                      clock_read(CLOCK_PROCESS_CPUTIME_ID) - budget->spent_ns[EXPENSE_AGENT]);
}

static void make_room(struct scheduler *scheduler)
{
    bool lacks_room = !archive_make_room(scheduler->archive, scheduler->config->max_size);
    if (lacks_room && !scheduler->lacks_room)
        log_line("no room in %s; sampling waits until the disk has some, or max_size is raised",
                 scheduler->config->state_dir);
    if (!lacks_room && scheduler->lacks_room)
        log_line("there is room in %s again", scheduler->config->state_dir);
    scheduler->lacks_room = lacks_room;
}

static size_t most_turns(const struct config *config)
{
    /* 6% holds three of 2%, however the division rounds. */
    return (size_t)CLAMP(config->budget / config->target_budget + 1e-9, 1, MOST_TURNS);
}

void scheduler_step(struct scheduler *scheduler, int64_t now_ns)
{
    settle_accounts(scheduler, now_ns);
    vec_for_each (turn, &scheduler->turns)
        follow_turn(scheduler, turn, now_ns);
    make_room(scheduler);

    /* A turn goes to a process that has just been seen, since others may have restarted. */
    if (now_ns < scheduler->next_search_ns)
        return;
    archive_retry(scheduler->archive);
    search(scheduler, now_ns);
    if (!scheduler->lacks_room && node_budget_is_in_credit(&scheduler->budget) &&
        scheduler->turns.count < most_turns(scheduler->config))
        begin_next_turn(scheduler, now_ns);
}

static int64_t timeval_ns(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

void scheduler_reap(struct scheduler *scheduler, int64_t now_ns)
{
    int status;
    struct rusage usage;
    /* As a container's first process, the agent also inherits orphans. */
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        vec_for_each (turn, &scheduler->turns) {
            if (turn->child.pid != pid)
                continue;
            end_turn(scheduler, turn, child_end(&turn->child, status),
                     timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime), now_ns);
            vec_swap_remove(&scheduler->turns, turn - scheduler->turns.items);
            break;
        }
    }
}

void scheduler_finish(struct scheduler *scheduler)
{
    while (scheduler->turns.count) {
        int64_t now_ns = clock_now();
        vec_for_each (turn, &scheduler->turns) {
            child_stop(&turn->child, now_ns);
            child_supervise(&turn->child, now_ns);
        }
        clock_sleep(20 * MILLISECOND);
        scheduler_reap(scheduler, now_ns);
    }
    vec_free(&scheduler->turns);
    run_queue_free(&scheduler->queue);
    totals_free(&scheduler->totals);
}
