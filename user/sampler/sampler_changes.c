/* What the sampler does when its target changes. */
#include "base/escape.h"
#include "proc/park.h"
#include "sampler/sampler_parts.h"

/* Events from code that has gone would be read against whatever has taken its place. */
static void drop_events(struct sampler *sampler)
{
    sampler->dropping_events = true;
    sampler_read_events(sampler);
    thread_starts_forget(sampler->bpf->thread_starts);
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

bool sampler_give_up_probes(struct sampler *sampler, const module_vec *modules)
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
    if (!sampler_give_up_probes(sampler, exec_session_modules(sampler->session)))
        return;
    exec_session_withdraw(sampler->session);
    sampler_read_events(sampler);
    exec_session_destroy(sampler->session);
    for (unsigned slot = 0; slot < RW_SLOTS; slot++) {
        uprobe_hold_stop(sampler->bpf->uprobe_slots[slot]);
        sampler->bpf->uprobe_slots[slot] = NULL;
    }
    sampler->bpf->request.uprobe_slots = 0;
    sampler_begin_session(sampler);
    error_free(exec_session_aim(sampler->session));
}

/* The patterns were written for the first program, and need not fit this one. */
static void aim_again(struct sampler *sampler)
{
    struct error *error = exec_session_aim(sampler->session);
    sampler->needs_aiming = error != NULL;
    error_free(error);
    if (sampler->request.launched && !sampler->needs_aiming)
        sampler_begin_start_up(sampler);
}

static void follow_mappings(struct sampler *sampler)
{
    int64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (exec_session_refresh_modules(sampler->session, reloads_put_off(&sampler->reloads)))
        drop_events(sampler);
    review_probes(sampler);
    reloads_note(&sampler->reloads, exec_session_modules(sampler->session),
                 clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns, sampler->budget.pace);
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
    sampler_begin_session(sampler);
    review_probes(sampler);
    aim_again(sampler);
    meter_allow_holds(&sampler->meter);
    if (parked)
        park_release(&park);
}

struct error *sampler_follow_changes(struct sampler *sampler, bool readable)
{
    const change_vec *changes = change_poller_take(sampler->poller, readable, sampler->budget.pace);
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

void sampler_follow_forks(struct sampler *sampler, int64_t now_ns)
{
    struct fork_exposure exposure = forks_look(&sampler->forks, now_ns);
    sampler->request.run->stats.forks += exposure.found;
    if (!exposure.found || !exec_session_has_probes(sampler->session))
        return;
    exec_session_free_forks(sampler->session, &exposure);
    forks_note_probes(&sampler->forks, false);
}
