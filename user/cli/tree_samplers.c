#include "cli/tree_samplers.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/intern.h"
#include "base/util.h"
#include "cli/commands.h"
#include "proc/procfs.h"
#include "tree/choice.h"

#define USUAL_LOADING (200 * MILLISECOND) /* charged in advance, or many would start at once */
#define BUSY_SHARE 0.01                   /* of a core */
#define IDLE_TURN (10 * SECOND)

/* With the samplers, and with the follower, which should stop no process in vain. */
struct tree_shared {
    struct tree_seat seats[MOST_TARGETS];
    struct shared_set programs, shown;
    atomic_bool has_room, has_credit;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `sampler` is declared here
#define for_each_sampler(sampler, tree)                         \
    for (typeof(&*(tree)->samplers) sampler = (tree)->samplers; \
         sampler < (tree)->samplers + MOST_TARGETS; sampler++)
// NOLINTEND(bugprone-macro-parentheses)

static struct tree_seat *seat_of(const struct tree_samplers *tree,
                                 const struct tree_sampler *sampler)
{
    return &tree->shared->seats[sampler - tree->samplers];
}

static void publish_room(struct tree_samplers *tree)
{
    tree->shared->has_room = tree->running < MOST_TARGETS && !tree->is_ending;
    tree->shared->has_credit = tree_budget_allows(&tree->budget, tree->running);
}

struct error *tree_samplers_open(struct tree_samplers *tree)
{
    const struct record_options *options = tree->options;
    tree_budget_init(&tree->budget, options->sampler.budget, options->command);
    tree->shared = shared_memory_create(sizeof(*tree->shared));
    tree->doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    tree->print_lock = memfd_create("print-lock", MFD_CLOEXEC);
    if (!tree->shared || tree->doorbell < 0 || tree->print_lock < 0)
        return error_from_errno("cannot prepare for several samplers");
    publish_room(tree);
    return NULL;
}

void tree_samplers_close(struct tree_samplers *tree)
{
    if (tree->shared) {
        munmap(tree->shared, sizeof(*tree->shared));
        cleanup_close(&tree->doorbell);
        cleanup_close(&tree->print_lock);
    }
    vec_free(&tree->members);
    error_free(tree->failure);
    error_free(tree->refusal);
}

/* --- Who gets a sampler. */

static bool is_chosen(const struct tree_samplers *tree, pid_t pid, const char *program)
{
    const struct record_options *options = tree->options;
    return program_is_chosen(&options->names, &options->skipped, program, pid == tree->root);
}

/* A test that went unsampled would pass, so each program of a command gets one run in any case. */
static bool is_affordable(const struct tree_samplers *tree, const char *program)
{
    struct tree_shared *shared = tree->shared;
    bool is_first =
        tree->options->command && !shared_set_has(&shared->programs, identity_hash(program));
    return shared->has_room && (shared->has_credit || is_first);
}

enum greeting tree_samplers_greet(const void *context, pid_t pid)
{
    AUTO_FREE char *program = program_of(pid);
    if (program && !is_chosen(context, pid, program))
        return GREETING_IGNORE;
    return program && is_affordable(context, program) ? GREETING_STOP : GREETING_TELL;
}

static bool still_runs(const struct member *member)
{
    AUTO_FREE char *program = program_of(member->pid);
    return program && strcmp(program, member->program) == 0;
}

static struct member *find_member(struct tree_samplers *tree, pid_t pid, const char *program)
{
    vec_for_each (member, &tree->members) {
        if (member->pid == pid && member->program == program)
            return member;
    }
    return NULL;
}

/* NULL if it is not chosen, or is known already. */
static struct member *add_member(struct tree_samplers *tree, pid_t pid, const char *program)
{
    struct member member = {.pid = pid, .program = intern(program)};
    if (!is_chosen(tree, pid, program) || find_member(tree, pid, member.program))
        return NULL;
    tree->found++;
    if (clock_getcpuclockid(pid, &member.cpu_clock) != 0)
        return NULL;
    vec_push(&tree->members, member);
    return vec_last(&tree->members);
}

/* --- A sampler's beginning and end. */

enum holding {
    NOT_HELD,
    HELD_AT_THREAD, /* by the follower */
    HELD_AT_ENTRY,  /* the command itself, which the options must then fit */
};

static void release(struct tree_samplers *tree, pid_t pid)
{
    if (tree->follower)
        follower_release(tree->follower, pid);
}

static void charge(struct tree_samplers *tree, struct tree_sampler *sampler, int64_t cost_ns)
{
    tree_budget_charge(&tree->budget, cost_ns - sampler->charged_ns);
    sampler->charged_ns = cost_ns;
}

static struct error *start_sampler(struct tree_samplers *tree, struct member *member,
                                   enum holding holding)
{
    struct tree_sampler *sampler = tree->samplers;
    while (sampler->child.pid)
        sampler++;
    struct tree_seat *seat = seat_of(tree, sampler);
    *seat = (struct tree_seat){
        .doorbell = tree->doorbell,
        .holder = tree->follower ? follower_pid(tree->follower) : 0,
        .is_held = holding != NOT_HELD,
        .is_root = member->pid == tree->root,
        .shown = &tree->shared->shown,
        .portion = 1 / (double)(tree->running + 1),
    };
    member->state = MEMBER_SAMPLED;
    *sampler = (struct tree_sampler){
        .target = *member, .is_held = holding != NOT_HELD, .busy_ns = clock_now()};

    struct record_options options = *tree->options;
    options.command = NULL;
    options.pid = member->pid;
    options.start_ticks = 0;
    options.duration_ns = 0;
    options.sampler.ends_at_exec = true; /* the next program is a newcomer like any other */
    options.sampler.is_one_of_many = holding != HELD_AT_ENTRY || options.sampler.known_races;
    TRY(bundle_open_part(tree->bundle, &seat->recording));
    TRY(record_child_start(&options, (struct record_company){tree->print_lock, seat}, STDERR_FILENO,
                           &sampler->child));
    tree->running++;
    shared_set_add(&tree->shared->programs, identity_hash(member->program));
    charge(tree, sampler, USUAL_LOADING);
    publish_room(tree);
    return NULL;
}

static void note_beginning(struct tree_samplers *tree, struct tree_sampler *sampler)
{
    if (sampler->is_held)
        release(tree, sampler->target.pid);
    sampler->is_held = false;
    if (sampler->target.was_sampled || !seat_of(tree, sampler)->has_begun)
        return;
    sampler->target.was_sampled = true;
    tree->has_news |= !tree->sampled++;
}

/* The root's failure is the run's, unless it has just gone. Any other process is one of many. */
static void note_failure(struct tree_samplers *tree, const struct tree_sampler *sampler, bool began)
{
    const struct tree_seat *seat = seat_of(tree, sampler);
    const struct member *target = &sampler->target;
    const char *why = *seat->failure ? seat->failure : "its sampler has died";
    if (!began && !seat->is_unfit && !still_runs(target))
        return;
    if (seat->is_root && !seat->is_unfit) {
        error_keep_first(&tree->failure, error_new("%s", why));
        return;
    }
    tree->unfit += seat->is_unfit;
    tree->lost += began;
    if (!began)
        error_keep_first(&tree->refusal, error_new("%s", why));
    if (!seat->is_unfit)
        escape_print_line(stderr, "racewatch: warning: %s %s (pid %d): %s",
                          began ? "stopped sampling" : "skipped", target->program, target->pid,
                          why);
}

static void reap(struct tree_samplers *tree, struct tree_sampler *sampler)
{
    struct tree_seat *seat = seat_of(tree, sampler);
    struct record_outcome outcome;
    record_child_reap(&sampler->child, &outcome);
    tree->running--;
    note_beginning(tree, sampler);
    charge(tree, sampler, seat->cost_ns ?: USUAL_LOADING);
    error_keep_first(&tree->failure, bundle_end_part(tree->bundle, seat->recording));
    tree->is_ending |= outcome.halted;
    if (outcome.status == EXIT_FAILED)
        note_failure(tree, sampler, outcome.began);

    /* It has ended, or given way, or run exec; what it runs now waits for its turn. */
    struct member *member = find_member(tree, sampler->target.pid, sampler->target.program);
    member->state = outcome.status == EXIT_FAILED ? MEMBER_REFUSED : MEMBER_WAITING;
    member->was_sampled = sampler->target.was_sampled;
    member->waiting_cpu_ns = clock_read(member->cpu_clock);
    publish_room(tree);
}

void tree_samplers_add(struct tree_samplers *tree, pid_t pid)
{
    AUTO_FREE char *program = program_of(pid);
    if (program)
        add_member(tree, pid, program);
}

/* After an exec, which its sampler may have yet to notice. */
static void forget_process(struct tree_samplers *tree, pid_t pid)
{
    for_each_sampler (sampler, tree) {
        if (!sampler->child.pid || sampler->target.pid != pid)
            continue;
        record_child_signal(&sampler->child, SIGTERM);
        sampler->is_held = false;
        reap(tree, sampler);
    }
    vec_remove_if(member, &tree->members, member->pid == pid);
}

void tree_samplers_take_newcomer(struct tree_samplers *tree, struct newcomer newcomer)
{
    if (newcomer.is_stopped)
        forget_process(tree, newcomer.pid);
    AUTO_FREE char *program = program_of(newcomer.pid);
    struct member *member = program ? add_member(tree, newcomer.pid, program) : NULL;
    tree->found += !program;
    if (newcomer.is_stopped && member && is_affordable(tree, member->program))
        error_keep_first(&tree->failure, start_sampler(tree, member, HELD_AT_THREAD));
    else if (newcomer.is_stopped)
        release(tree, newcomer.pid);
}

struct error *tree_samplers_take_root(struct tree_samplers *tree)
{
    AUTO_FREE char *program = program_of(tree->root);
    struct member *member = program ? add_member(tree, tree->root, program) : NULL;
    if (!member)
        return NULL;
    TRY(start_sampler(tree, member, HELD_AT_ENTRY));
    const struct tree_seat *seat = seat_of(tree, tree->samplers);
    while (tree->running && !seat->has_begun) {
        struct pollfd fds[MOST_TARGETS + 1];
        tree_samplers_poll_on(tree, fds);
        poll(fds, ARRAY_SIZE(fds), -1);
        tree_samplers_tend(tree);
    }
    if (seat->has_begun || (seat->is_unfit && tree->options->sampler.known_races))
        return NULL;
    return error_new("%s%s", *seat->failure ? seat->failure : "the sampler has died",
                     seat->is_unfit ? "; if it is meant for the command's children, choose them "
                                      "with --name"
                                    : "");
}

void tree_samplers_poll_on(const struct tree_samplers *tree, struct pollfd *fds)
{
    for_each_sampler (sampler, tree)
        *fds++ = (struct pollfd){.fd = sampler->child.pid ? sampler->child.exit_fd : -1,
                                 .events = POLLIN};
    *fds = (struct pollfd){.fd = tree->doorbell, .events = POLLIN};
}

/* --- Taking turns. */

/* Of those that can be afforded; NULL if there is none. */
static struct member *busiest_waiting(struct tree_samplers *tree)
{
    struct member *busiest = NULL;
    int64_t most_ns = -1;
    vec_for_each (member, &tree->members) {
        if (member->state != MEMBER_WAITING || !is_affordable(tree, member->program))
            continue;
        int64_t used_ns = clock_read(member->cpu_clock) - member->waiting_cpu_ns;
        if (used_ns > most_ns) {
            most_ns = used_ns;
            busiest = member;
        }
    }
    return busiest;
}

static void admit_waiting(struct tree_samplers *tree)
{
    for (struct member *member; (member = busiest_waiting(tree));) {
        struct task_stat stat;
        if (still_runs(member) && procfs_thread_stat(member->pid, member->pid, &stat) &&
            stat.threads > 1)
            error_keep_first(&tree->failure, start_sampler(tree, member, NOT_HELD));
        else
            vec_swap_remove(&tree->members, member - tree->members.items);
    }
}

void tree_samplers_tend(struct tree_samplers *tree)
{
    eventfd_read(tree->doorbell, &(eventfd_t){0});
    for_each_sampler (sampler, tree) {
        if (!sampler->child.pid)
            continue;
        struct tree_seat *seat = seat_of(tree, sampler);
        if (seat->has_begun)
            note_beginning(tree, sampler);
        tree->has_news |= atomic_exchange(&seat->has_new_race, false);
        if (pidfd_ends_within(sampler->child.exit_fd, 0))
            reap(tree, sampler);
    }
    admit_waiting(tree);
}

static bool is_any_busy_waiting(const struct tree_samplers *tree)
{
    vec_for_each (member, &tree->members) {
        if (member->state == MEMBER_WAITING &&
            clock_read(member->cpu_clock) - member->waiting_cpu_ns > BUSY_SHARE * IDLE_TURN)
            return true;
    }
    return false;
}

void tree_samplers_review(struct tree_samplers *tree, int64_t elapsed_ns, int64_t following_ns)
{
    struct tree_usage usages[MOST_TARGETS], *usage = usages;
    for_each_sampler (sampler, tree) {
        if (!sampler->child.pid)
            continue;
        const struct tree_seat *seat = seat_of(tree, sampler);
        int64_t used_ns = seat->target_cpu_ns - sampler->reviewed_cpu_ns;
        *usage++ = (struct tree_usage){.target_cpu_ns = used_ns};
        sampler->reviewed_cpu_ns += used_ns;
        charge(tree, sampler, seat->cost_ns ?: USUAL_LOADING);
        if ((double)used_ns >= BUSY_SHARE * (double)elapsed_ns)
            sampler->busy_ns = clock_now();
    }
    tree_budget_review(&tree->budget, elapsed_ns, following_ns, usages, usage - usages);
    publish_room(tree);
    vec_remove_if(member, &tree->members,
                  member->state != MEMBER_SAMPLED && !clock_read(member->cpu_clock));

    usage = usages;
    for_each_sampler (sampler, tree) {
        if (!sampler->child.pid)
            continue;
        seat_of(tree, sampler)->portion = usage++->portion;
        if (clock_now() - sampler->busy_ns > IDLE_TURN && is_any_busy_waiting(tree))
            record_child_signal(&sampler->child, SIGTERM);
    }
}

/* --- All at once. */

static void signal_all(const struct tree_samplers *tree, int number)
{
    for_each_sampler (sampler, tree)
        record_child_signal(&sampler->child, number);
}

void tree_samplers_suspend(struct tree_samplers *tree)
{
    tree->shared->has_room = false;
    signal_all(tree, SIGTSTP);
    for_each_sampler (sampler, tree) {
        record_child_await_stop(&sampler->child);
        if (sampler->child.pid)
            note_beginning(tree, sampler);
    }
}

void tree_samplers_resume(struct tree_samplers *tree)
{
    signal_all(tree, SIGCONT);
    publish_room(tree);
}

void tree_samplers_end(struct tree_samplers *tree)
{
    tree->is_ending = true;
    signal_all(tree, SIGTERM);
    for_each_sampler (sampler, tree) {
        if (sampler->child.pid)
            reap(tree, sampler);
    }
}
