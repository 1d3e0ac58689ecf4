#include "cli/record_tree.h"

#include <unistd.h>

#include "analysis/rechecker.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/util.h"
#include "cli/commands.h"
#include "cli/record_signals.h"
#include "cli/target.h"
#include "cli/tree_samplers.h"
#include "probe/machine.h"
#include "program/modules.h"
#include "recording/writer.h"
#include "report/figures.h"
#include "report/summary.h"
#include "tree/choice.h"
#include "tree/descendants.h"

/* Of the budget. */
#define FOLLOWER_SHARE 0.2
#define LOOKING_SHARE 0.1
#define SAVING_SHARE 0.05

#define SHORTEST_LOOK_INTERVAL (100 * MILLISECOND)
#define REVIEW_INTERVAL SECOND

struct tree_run {
    const struct record_options *options;
    struct target root;
    int signal_fd;
    struct bundle bundle;
    struct run run; /* these three are for what no sampler tells */
    struct recording_writer *writer;
    int own_part;
    struct descendants descendants;
    tid_vec found; /* by its last look */
    struct tree_samplers samplers;
    int64_t began_ns, look_due_ns, save_due_ns, reviewed_ns;
    int64_t following_ns; /* what it has cost to follow the tree, up to the last review */
};

/* --- The recording. */

/* The tree's own part is there only if it adds something, so a lone process's is that of `-p`. */
static bool has_own_news(struct tree_run *tree)
{
    const struct tree_samplers *samplers = &tree->samplers;
    struct stats *stats = &tree->run.stats;
    /* A server's other workers run the same code, but each test is another. */
    stats->processes_missed = samplers->lost;
    if (tree->options->command)
        stats->processes_missed += samplers->found - samplers->sampled - samplers->unfit;
    stats->elapsed_ns = samplers->sampled ? 0 : tree->reviewed_ns - tree->began_ns;
    return !samplers->sampled || stats->processes_missed || stats->unfollowed_ns;
}

static struct error *save(struct tree_run *tree)
{
    return bundle_save(&tree->bundle, tree->samplers.sampled ? tree->own_part : -1);
}

static struct error *begin_recording(struct tree_run *tree)
{
    tree->run.stats.trees = 1;
    TRY(bundle_open_part(&tree->bundle, &tree->own_part));
    tree->run.rechecks = rechecks_begin(tree->options->sampler.known_races);
    TRY(recording_create_in(tree->own_part, tree->options->output, &tree->run.info, &tree->writer));
    TRY(recording_write_rechecks(tree->writer, &tree->run.rechecks));
    return save(tree);
}

static struct error *finish_recording(struct tree_run *tree)
{
    if (!has_own_news(tree))
        return save(tree);
    TRY(recording_write_progress(tree->writer, &tree->run.races, &tree->run.stats));
    struct recording_writer *writer = tree->writer;
    tree->writer = NULL;
    TRY(recording_finish(writer));
    TRY(bundle_end_part(&tree->bundle, tree->own_part));
    return bundle_save(&tree->bundle, -1);
}

/* --- Beginning. */

/* It is then sampled from its entry point, and bad options are refused before it has run. */
static bool is_root_the_subject(const struct tree_run *tree)
{
    const struct record_options *options = tree->options;
    AUTO_FREE char *program = program_of(tree->root.child);
    return program && program_is_chosen(&options->names, &options->skipped, program, true) &&
           !program_is_interpreter(program) && !modules_executable_is_launcher(tree->root.process);
}

static struct error *follow_command(struct tree_run *tree)
{
    struct follower_request request = {
        .command = tree->root.child,
        .knows_command = is_root_the_subject(tree),
        .share = tree->options->sampler.budget * FOLLOWER_SHARE,
        .greet = tree_samplers_greet,
        .context = &tree->samplers,
    };
    TRY(follower_start(&request, &tree->samplers.follower));
    return request.knows_command ? tree_samplers_take_root(&tree->samplers) : NULL;
}

static struct error *begin(struct tree_run *tree)
{
    const struct record_options *options = tree->options;
    TRY(machine_check_privileges());
    TRY(machine_check_btf());
    TRY(machine_check_lockdown());
    TRY(recording_check_path(options->output));
    TRY(target_open(options, 0, &tree->root));
    if (options->coverage.path)
        TRY(coverage_folder_prepare(&options->coverage));
    TRY(record_signals_take_over(&tree->signal_fd));
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, the samplers' statuses would be lost */
    tree->run.info = record_describe(options, tree->root.process);
    tree->samplers.root = process_pid(tree->root.process);
    TRY(descendants_open(&tree->descendants, tree->samplers.root));
    TRY(tree_samplers_open(&tree->samplers));
    if (options->command)
        TRY(follow_command(tree));
    machine_warn_of_privileges(stderr);
    tree->began_ns = tree->reviewed_ns = clock_now();
    TRY(begin_recording(tree));
    target_release(&tree->root);
    return NULL;
}

/* --- The loop. */

/* How long to rest from work that has just taken this much of the CPU, since `began_cpu_ns`. */
static int64_t rest_after(const struct tree_run *tree, int64_t began_cpu_ns, double share)
{
    int64_t cost_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID) - began_cpu_ns;
    return (int64_t)((double)cost_ns / (tree->options->sampler.budget * share));
}

/* What a look has found waits for the next, by when the follower has told if it has stopped it. */
static void find_newcomers(struct tree_run *tree, int64_t now_ns)
{
    struct follower *follower = tree->samplers.follower;
    for (struct newcomer newcomer; follower && follower_take(follower, &newcomer);)
        tree_samplers_take_newcomer(&tree->samplers, newcomer);
    if (now_ns < tree->look_due_ns)
        return;
    int64_t cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    bool is_first = !tree->descendants.has_looked;
    vec_for_each (pid, &tree->found)
        tree_samplers_add(&tree->samplers, *pid);
    descendants_look(&tree->descendants, &tree->found);
    int64_t rest_ns = is_first ? 0 : rest_after(tree, cpu_ns, LOOKING_SHARE);
    tree->look_due_ns = now_ns + MAX(rest_ns, SHORTEST_LOOK_INTERVAL);
}

static void review(struct tree_run *tree, int64_t now_ns)
{
    const struct follower *follower = tree->samplers.follower;
    int64_t following_ns =
        clock_read(CLOCK_PROCESS_CPUTIME_ID) + (follower ? follower_cost_ns(follower) : 0);
    tree_samplers_review(&tree->samplers, now_ns - tree->reviewed_ns,
                         following_ns - tree->following_ns);
    tree->following_ns = following_ns;
    tree->reviewed_ns = now_ns;
}

static struct error *save_if_due(struct tree_run *tree, int64_t now_ns)
{
    if (!tree->samplers.has_news && (now_ns < tree->save_due_ns || !tree->samplers.running))
        return NULL;
    int64_t cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    tree->samplers.has_news = false;
    TRY(save(tree));
    tree->save_due_ns = now_ns + MAX(rest_after(tree, cpu_ns, SAVING_SHARE), SECOND);
    return NULL;
}

static void handle_signals(struct tree_run *tree)
{
    struct signalfd_siginfo signal;
    while (read(tree->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
        target_forward(&tree->root, &signal);
        if (signal.ssi_signo == SIGTSTP) {
            tree_samplers_suspend(&tree->samplers);
            raise(SIGSTOP);
            tree_samplers_resume(&tree->samplers);
        }
        tree->samplers.is_ending |= target_is_left_at(&tree->root, &signal);
    }
}

static void wait_for_work(const struct tree_run *tree)
{
    const struct follower *follower = tree->samplers.follower;
    struct pollfd fds[MOST_TARGETS + 4] = {
        {.fd = tree->signal_fd, .events = POLLIN},
        {.fd = process_exit_fd(tree->root.process), .events = POLLIN},
        {.fd = follower ? follower_fd(follower) : -1, .events = POLLIN},
    };
    tree_samplers_poll_on(&tree->samplers, fds + 3);
    int64_t due_ns = MIN(tree->look_due_ns, tree->reviewed_ns + REVIEW_INTERVAL);
    struct timespec rest = clock_timespec(MAX(due_ns - clock_now(), 0));
    ppoll(fds, ARRAY_SIZE(fds), &rest, NULL);
}

static struct error *follow(struct tree_run *tree)
{
    struct tree_samplers *samplers = &tree->samplers;
    int64_t duration_ns = tree->options->duration_ns ?: INT64_MAX;
    while (!samplers->is_ending && !samplers->failure) {
        wait_for_work(tree);
        handle_signals(tree);
        int64_t now_ns = clock_now();
        find_newcomers(tree, now_ns);
        if (process_has_ended(tree->root.process) || now_ns - tree->began_ns >= duration_ns)
            break;
        if (now_ns - tree->reviewed_ns >= REVIEW_INTERVAL)
            review(tree, now_ns);
        tree_samplers_tend(samplers);
        TRY(save_if_due(tree, now_ns));
    }
    return NULL;
}

/* --- The end. */

struct read_back {
    struct digest digest;
    struct error *error;
};

static void on_run(void *reading, struct run *run)
{
    digest_add(&((struct read_back *)reading)->digest, run);
}

static void on_fault(void *reading, enum recording_fault fault, struct error *error)
{
    (void)fault;
    error_keep_first(&((struct read_back *)reading)->error, error);
}

static void write_tree_summary(const struct tree_run *tree)
{
    const struct tree_samplers *samplers = &tree->samplers;
    const struct tree_budget *budget = &samplers->budget;
    if (samplers->found > 1)
        fprintf(stderr, "Sampled %zu of %s with threads in %s, at a cost of %s in all\n",
                samplers->sampled, figure_count(samplers->found, "process").text,
                figure_duration(tree->reviewed_ns - tree->began_ns).text,
                figure_percent((double)budget->cost_ns / (double)budget->base_ns).text);
}

static int conclude(const struct tree_run *tree)
{
    struct read_back reading = {0};
    bundle_read(&tree->bundle, &(struct recording_visitor){on_run, on_fault, .context = &reading});
    digest_finish(&reading.digest);
    summary_write_digest(stderr, &reading.digest);
    write_tree_summary(tree);
    int status = status_of_digest(&reading.digest, &tree->options->fail_on);
    digest_free(&reading.digest);
    return reading.error ? command_fail(EXIT_FAILED, reading.error) : status;
}

static struct error *end(struct tree_run *tree)
{
    struct tree_samplers *samplers = &tree->samplers;
    if (samplers->follower)
        tree->run.stats.unfollowed_ns = follower_deaf_ns(samplers->follower);
    if (tree->root.released)
        review(tree, clock_now());
    follower_stop(samplers->follower);
    samplers->follower = NULL;
    tree_samplers_end(samplers);
    return tree->root.released ? finish_recording(tree) : NULL;
}

/* What is aimed at must be in some process, unless its absence is itself the answer. */
static struct error *take_failure(struct tree_run *tree)
{
    struct tree_samplers *samplers = &tree->samplers;
    bool is_refused = !samplers->sampled &&
                      (!tree->run.rechecks.count || (samplers->refusal && !samplers->unfit));
    struct error **kept =
        samplers->failure || !is_refused ? &samplers->failure : &samplers->refusal;
    struct error *error = *kept;
    *kept = NULL;
    if (!error && is_refused && options_have_aim(&tree->options->sampler))
        return error_new("--focus or --watch has met no process to look in, since none that was "
                         "chosen had threads; check the command, and --name");
    return error;
}

int record_tree(const struct record_options *options)
{
    struct tree_run tree = {.options = options, .signal_fd = -1, .bundle.path = options->output};
    tree.samplers = (struct tree_samplers){.options = options, .bundle = &tree.bundle};
    struct error *errors[3] = {begin(&tree) ?: follow(&tree)};
    errors[1] = end(&tree);
    errors[2] = tree.root.released ? take_failure(&tree) : NULL;

    int status = tree.root.released ? conclude(&tree) : EXIT_FAILED;
    for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
        status = errors[i] ? command_fail(EXIT_FAILED, errors[i]) : status;
    status = target_close(&tree.root, tree.signal_fd) ?: status;

    tree_samplers_close(&tree.samplers);
    vec_free(&tree.found);
    descendants_close(&tree.descendants);
    error_free(recording_finish(tree.writer));
    bundle_free(&tree.bundle);
    run_free(&tree.run);
    cleanup_close(&tree.signal_fd);
    return status;
}
