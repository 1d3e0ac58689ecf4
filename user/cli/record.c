#include "cli/record.h"

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analysis/rechecker.h"
#include "base/util.h"
#include "cli/commands.h"
#include "cli/record_output.h"
#include "cli/record_signals.h"
#include "cli/target.h"
#include "probe/machine.h"
#include "probe/uprobe/uprobe_method.h"
#include "program/modules.h"
#include "report/rechecks.h"
#include "sampler/sampler.h"

struct recorder {
    struct record_options options;
    struct target target;
    struct record_company company;
    int signal_fd;
    struct watchdog *watchdog;
    struct sampler *sampler;
    struct run run;
    struct record_output output;
};

/* After a command has been started, which must inherit none of this. */
static struct error *take_over_process_settings(struct recorder *recorder)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    return record_signals_take_over(&recorder->signal_fd);
}

struct run_info record_describe(const struct record_options *options, const struct process *process)
{
    const struct container_info *given = &options->container_info;
    struct container_info shown = container_info_of(process);
    return (struct run_info){
        .host = options->host ?: container_info_host(),
        .container = given->container ?: shown.container,
        .pod = given->pod ?: shown.pod,
        .pod_namespace = given->pod_namespace ?: shown.pod_namespace,
        .executable = process_executable(process),
        .build_id = modules_executable_identity(process),
        .pid = process_pid(process),
        .started_unix_ns = clock_read(CLOCK_REALTIME),
        .budget = options->sampler.budget,
        .max_pause_ns = options->sampler.max_pause_ns,
    };
}

static void describe_run(struct recorder *recorder)
{
    recorder->run.info = record_describe(&recorder->options, recorder->target.process);
    recorder->run.rechecks = rechecks_begin(recorder->options.sampler.known_races);
    /* A command has the terminal to itself. */
    recorder->output = (struct record_output){
        .run = &recorder->run,
        .company = recorder->company,
        .shows_status = isatty(STDERR_FILENO) && !recorder->target.child && !recorder->company.seat,
    };
}

static void report_to_tree(struct recorder *recorder)
{
    struct tree_seat *seat = recorder->company.seat;
    if (!seat)
        return;
    seat->target_cpu_ns = (int64_t)recorder->run.stats.target_cpu_ns;
    seat->cost_ns = (int64_t)stats_cost_ns(&recorder->run.stats);
    if (recorder->sampler)
        sampler_set_portion(recorder->sampler, seat->portion);
}

/* Whatever can be refused is refused before the target, or an earlier recording, is touched. */
static struct error *begin(struct recorder *recorder)
{
    struct record_options *options = &recorder->options;
    struct tree_seat *seat = recorder->company.seat;
    TRY(machine_check_privileges());
    TRY(machine_check_btf());
    TRY(recording_check_path(options->output));
    TRY(target_open(options, seat ? seat->holder : 0, &recorder->target));
    if (options->coverage.path) {
        TRY(coverage_folder_prepare(&options->coverage));
        options->sampler.coverage = &options->coverage;
    }
    TRY(take_over_process_settings(recorder));
    describe_run(recorder);

    bool falls_back = !options->sampler.no_uprobes && uprobe_method() == UPROBES_NONE;
    options->sampler.no_uprobes |= falls_back;
    TRY(watchdog_start(&recorder->watchdog));
    struct sampler_request request = {
        .options = &options->sampler,
        .process = recorder->target.process,
        .watchdog = recorder->watchdog,
        .run = &recorder->run,
        .listener = record_output_race,
        .listener_context = &recorder->output,
        .launched = recorder->target.child || (seat && seat->is_held),
        .is_unfit = seat ? &seat->is_unfit : NULL,
    };
    TRY(sampler_create(&request, &recorder->sampler));
    TRY(record_output_open(&recorder->output, options->output));
    if (falls_back)
        fputs("racewatch: this kernel has neither uprobe_multi (Linux 6.10) nor a writable "
              "tracefs; sampling as with --no-uprobes, which finds fewer races\n",
              stderr);
    if (recorder->company.print_lock < 0) {
        machine_warn_of_privileges(stderr);
        rechecks_write_absent(stderr, &recorder->run.rechecks);
    }
    TRY(sampler_start(recorder->sampler));
    target_release(&recorder->target);
    if (seat) {
        seat->has_begun = true;
        eventfd_write(seat->doorbell, 1);
    }
    return NULL;
}

static struct error *handle_signals(struct recorder *recorder, bool *done)
{
    struct signalfd_siginfo signal;
    while (read(recorder->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
        target_forward(&recorder->target, &signal);
        if (signal.ssi_signo == SIGTSTP) {
            sampler_suspend(recorder->sampler);
            raise(SIGSTOP);
            TRY(sampler_resume(recorder->sampler));
        }
        *done |= target_is_left_at(&recorder->target, &signal);
    }
    return NULL;
}

static bool has_its_answer(const struct recorder *recorder)
{
    const struct run *run = &recorder->run;
    return (recorder->options.halt_on_race && has_race(&run->races, VERDICT_CONFIRMED)) ||
           (run->rechecks.count &&
            rechecks_count(&run->rechecks, RECHECK_STILL_THERE) == run->rechecks.count);
}

static struct error *sample(struct recorder *recorder)
{
    const struct record_options *options = &recorder->options;
    int64_t began_ns = clock_now();
    for (bool done = false; !done;) {
        TRY(sampler_step(recorder->sampler, recorder->signal_fd, &done));
        TRY(handle_signals(recorder, &done));
        int64_t now_ns = clock_now();
        report_to_tree(recorder);
        record_output_progress(&recorder->output, now_ns);
        done |= record_output_has_failed(&recorder->output);
        done |= options->duration_ns && now_ns - began_ns >= options->duration_ns;
        done |= has_its_answer(recorder);
    }
    return NULL;
}

/* In a tree, it is for the racewatch that sees all the processes to say how much that matters. */
static int fail(const struct recorder *recorder, struct error *error)
{
    struct tree_seat *seat = recorder->company.seat;
    if (!seat)
        return command_fail(EXIT_FAILED, error);
    snprintf(seat->failure, sizeof(seat->failure), "%s", error_text(error));
    error_free(error);
    return EXIT_FAILED;
}

/* A command's own failure comes first, as it does under Go's race detector; then a race. */
static int record(struct recorder *recorder)
{
    const struct tree_seat *seat = recorder->company.seat;
    struct error *errors[2] = {begin(recorder)};
    if (!errors[0])
        errors[0] = sample(recorder);
    sampler_destroy(recorder->sampler);
    recorder->sampler = NULL;
    report_to_tree(recorder);
    if (recorder->watchdog)
        watchdog_stop(recorder->watchdog);
    errors[1] = record_output_close(&recorder->output);
    if (recorder->target.released && (!seat || seat->is_root))
        suppressions_write_unmatched(stderr, &recorder->options.suppressions, "this process");
    if (recorder->options.coverage.error)
        command_fail(EXIT_NO_RACE, recorder->options.coverage.error);

    int status = status_of_run(&recorder->run, &recorder->options.fail_on);
    for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
        status = errors[i] ? fail(recorder, errors[i]) : status;
    return target_close(&recorder->target, recorder->signal_fd) ?: status;
}

struct record_outcome record_target(const struct record_options *options,
                                    struct record_company company)
{
    struct recorder recorder = {.options = *options, .company = company, .signal_fd = -1};
    struct record_outcome outcome = {.status = record(&recorder)};
    outcome.began = recorder.target.released;
    outcome.halted = has_its_answer(&recorder);

    cleanup_close(&recorder.signal_fd);
    run_free(&recorder.run);
    return outcome;
}
