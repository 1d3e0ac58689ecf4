#include "cli/record.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/util.h"
#include "cli/commands.h"
#include "cli/record_output.h"
#include "cli/record_signals.h"
#include "cli/shared_options.h"
#include "cli/target.h"
#include "probe/machine.h"
#include "probe/uprobe/uprobe_method.h"
#include "program/modules.h"
#include "sampler/sampler.h"

struct recorder {
    struct record_options options;
    struct target target;
    int signal_fd, print_lock;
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

static void describe_run(struct recorder *recorder)
{
    const struct container_info *given = &recorder->options.container_info;
    struct container_info shown = container_info_of(recorder->target.process);
    recorder->run.info = (struct run_info){
        .host = recorder->options.host ?: container_info_host(),
        .container = given->container ?: shown.container,
        .pod = given->pod ?: shown.pod,
        .pod_namespace = given->pod_namespace ?: shown.pod_namespace,
        .executable = process_executable(recorder->target.process),
        .build_id = modules_executable_identity(recorder->target.process),
        .pid = process_pid(recorder->target.process),
        .started_unix_ns = clock_read(CLOCK_REALTIME),
        .budget = recorder->options.sampler.budget,
        .max_pause_ns = recorder->options.sampler.max_pause_ns,
    };
    /* A command has the terminal to itself. */
    recorder->output = (struct record_output){
        .run = &recorder->run,
        .print_lock = recorder->print_lock,
        .shows_status = isatty(STDERR_FILENO) && !recorder->target.child,
    };
}

/* Whatever can be refused is refused before the target, or an earlier recording, is touched. */
static struct error *begin(struct recorder *recorder)
{
    struct record_options *options = &recorder->options;
    TRY(machine_check_privileges());
    TRY(machine_check_btf());
    TRY(recording_check_path(options->output));
    TRY(target_open(options, &recorder->target));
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
        .launched = recorder->target.child != 0,
    };
    TRY(sampler_create(&request, &recorder->sampler));
    TRY(record_output_open(&recorder->output, options->output));
    if (falls_back)
        fputs("racewatch: this kernel has neither uprobe_multi (Linux 6.10) nor a writable "
              "tracefs; sampling as with --no-uprobes, which finds fewer races\n",
              stderr);
    if (!record_options_choose_group(options))
        machine_warn_of_privileges(stderr);
    TRY(sampler_start(recorder->sampler));
    target_release(&recorder->target);
    return NULL;
}

static struct error *handle_signals(struct recorder *recorder, bool *done)
{
    struct signalfd_siginfo signal;
    while (read(recorder->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
        int number = (int)signal.ssi_signo;
        target_forward(&recorder->target, &signal);
        if (number == SIGTSTP) {
            sampler_suspend(recorder->sampler);
            raise(SIGSTOP);
            TRY(sampler_resume(recorder->sampler));
        } else if (!recorder->target.child) {
            /* A command decides for itself what a signal means, and is sampled until it ends. */
            *done |= number != SIGCONT && number != SIGUSR1 && number != SIGUSR2;
        }
    }
    return NULL;
}

static struct error *sample(struct recorder *recorder)
{
    const struct record_options *options = &recorder->options;
    int64_t began_ns = clock_now();
    for (bool done = false; !done;) {
        TRY(sampler_step(recorder->sampler, recorder->signal_fd, &done));
        TRY(handle_signals(recorder, &done));
        int64_t now_ns = clock_now();
        record_output_progress(&recorder->output, now_ns);
        done |= record_output_has_failed(&recorder->output);
        done |= options->duration_ns && now_ns - began_ns >= options->duration_ns;
        done |= options->halt_on_race && has_race(&recorder->run.races, VERDICT_CONFIRMED);
    }
    return NULL;
}

/* A command's own failure comes first, as it does under Go's race detector; then a race. */
static int record(struct recorder *recorder)
{
    struct error *errors[2] = {begin(recorder)};
    if (!errors[0])
        errors[0] = sample(recorder);
    sampler_destroy(recorder->sampler);
    if (recorder->watchdog)
        watchdog_stop(recorder->watchdog);
    errors[1] = record_output_close(&recorder->output);
    if (recorder->target.released)
        suppressions_write_unmatched(stderr, &recorder->options.suppressions, "this process");
    if (recorder->options.coverage.error)
        command_fail(EXIT_NO_RACE, recorder->options.coverage.error);

    int status = EXIT_NO_RACE;
    for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
        status = errors[i] ? command_fail(EXIT_FAILED, errors[i]) : status;
    if (status == EXIT_NO_RACE && has_race(&recorder->run.races, recorder->options.fail_on))
        status = EXIT_RACE;
    return target_close(&recorder->target, recorder->signal_fd) ?: status;
}

struct record_outcome record_target(const struct record_options *options, int print_lock)
{
    struct recorder recorder = {.options = *options, .signal_fd = -1, .print_lock = print_lock};
    struct record_outcome outcome = {.status = record(&recorder)};
    outcome.began = recorder.target.released;
    outcome.halted = options->halt_on_race && has_race(&recorder.run.races, VERDICT_CONFIRMED);

    cleanup_close(&recorder.signal_fd);
    run_free(&recorder.run);
    return outcome;
}
