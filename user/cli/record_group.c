#include "cli/record_group.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/util.h"
#include "cli/commands.h"
#include "cli/printer.h"
#include "cli/record_child.h"
#include "cli/record_choice.h"
#include "cli/record_signals.h"
#include "probe/machine.h"
#include "recording/output.h"
#include "recording/writer.h"

#define LONGEST_NAME_IN_PATH 64
#define MOST_MESSAGE_BYTES 65536

struct child {
    const struct process_entry *target;
    struct record_child run;
    int messages; /* its stderr, which is shown in one piece when it ends */
};

struct group {
    const struct record_options *options;
    process_vec targets;
    struct child children[MOST_TARGETS];
    size_t started, running, sampled, inconclusive;
    int signal_fd, print_lock;
    struct printer *printer;
    bool failed, found_race;
};

static bool keeps_recordings(const struct group *group)
{
    return strcmp(group->options->output, NULL_DEVICE) != 0;
}

/* The target chose its name, so only the plainest of it goes into ours. */
static char *recording_path(const struct group *group, const struct process_entry *target)
{
    if (!keeps_recordings(group))
        return xstrdup(NULL_DEVICE);
    AUTO_FREE char *name = xasprintf("%.*s", LONGEST_NAME_IN_PATH, basename(target->executable));
    for (char *letter = name; *letter; letter++) {
        if (!isalnum((unsigned char)*letter) && (*letter != '-' || letter == name))
            *letter = '_';
    }
    return xasprintf("%s/%s-%d.data", group->options->output, name, target->pid);
}

static struct error *prepare_folder(const struct group *group)
{
    const char *path = group->options->output;
    struct stat folder;
    if (!keeps_recordings(group) || mkdir(path, 0700) == 0)
        return NULL;
    if (errno != EEXIST || stat(path, &folder) != 0)
        return error_from_errno("cannot make the folder %s", path);
    if (!S_ISDIR(folder.st_mode))
        return error_new("%s is not a folder; with --cgroup or --name, -o names one, for a "
                         "recording of each process",
                         path);
    AUTO_FREE char *first = recording_path(group, &group->targets.items[0]);
    return recording_check_path(first);
}

static struct error *start_child(struct group *group, const struct process_entry *target)
{
    AUTO_FREE char *path = recording_path(group, target);
    struct record_options options = *group->options;
    options.pid = target->pid;
    options.start_ticks = target->start_ticks;
    options.output = path;

    struct child *child = &group->children[group->started];
    *child = (struct child){.target = target, .messages = memfd_create("messages", MFD_CLOEXEC)};
    struct record_company company = {.print_lock = group->print_lock};
    struct error *error = record_child_start(&options, company, child->messages, &child->run);
    if (error)
        cleanup_close(&child->messages);
    group->started += !error;
    group->running += !error;
    return error;
}

static void signal_children(const struct group *group, int number)
{
    for (size_t i = 0; i < group->started; i++)
        record_child_signal(&group->children[i].run, number);
}

static void show(const struct group *group, char *text)
{
    if (group->printer) {
        printer_print(group->printer, stderr, text);
        return;
    }
    fputs(text, stderr);
    free(text);
}

static void show_messages(const struct group *group, const struct child *child, const char *fate)
{
    char *messages = xcalloc(MOST_MESSAGE_BYTES + 1, 1);
    (void)!pread(child->messages, messages, MOST_MESSAGE_BYTES, 0);
    AUTO_FREE char *name = escape_text(child->target->executable);
    show(group, fate ? xasprintf("%s %s (pid %d):\n%s", fate, name, child->target->pid, messages)
                     : xstrdup(messages));
    free(messages);
}

static void reap(struct group *group, struct child *child)
{
    struct record_outcome outcome;
    bool reported = record_child_reap(&child->run, &outcome);
    group->running--;
    group->sampled += outcome.began;
    group->inconclusive += outcome.status == EXIT_INCONCLUSIVE;
    group->failed |= outcome.began && outcome.status == EXIT_FAILED;
    group->found_race |= outcome.status == EXIT_RACE;
    if (outcome.halted)
        signal_children(group, SIGTERM);

    const char *fate = outcome.began ? NULL : "Skipped";
    show_messages(group, child, reported ? fate : "Lost the sampler of");
    close(child->messages);
}

static void stop_after_children(const struct group *group)
{
    for (size_t i = 0; i < group->started; i++)
        record_child_await_stop(&group->children[i].run);
    raise(SIGSTOP);
}

static void handle_signals(const struct group *group)
{
    struct signalfd_siginfo signal;
    while (read(group->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
        int number = (int)signal.ssi_signo;
        signal_children(group, number);
        if (number == SIGTSTP)
            stop_after_children(group);
    }
}

static void supervise(struct group *group)
{
    while (group->running) {
        struct pollfd fds[MOST_TARGETS + 1];
        for (size_t i = 0; i < group->started; i++)
            fds[i] = (struct pollfd){.fd = group->children[i].run.exit_fd, .events = POLLIN};
        fds[group->started] = (struct pollfd){.fd = group->signal_fd, .events = POLLIN};
        poll(fds, group->started + 1, -1);
        handle_signals(group);
        for (size_t i = 0; i < group->started; i++) {
            if (fds[i].revents)
                reap(group, &group->children[i]);
        }
    }
}

static struct error *prepare(struct group *group)
{
    TRY(machine_check_privileges());
    TRY(machine_check_btf());
    TRY(process_list_take(&group->targets));
    TRY(record_choose(group->options, &group->targets));
    if (group->options->coverage.path)
        TRY(coverage_folder_prepare(&group->options->coverage));
    TRY(prepare_folder(group));
    group->print_lock = memfd_create("print-lock", MFD_CLOEXEC);
    if (group->print_lock < 0)
        return error_from_errno("cannot create a lock");
    signal(SIGCHLD, SIG_DFL); /* if it came ignored, the children's statuses would be lost */
    return record_signals_take_over(&group->signal_fd);
}

/*
 * The printer's thread comes last, so that each child is forked from a process that has only one.
 */
static struct error *start(struct group *group)
{
    machine_warn_of_privileges(stderr);
    vec_for_each (target, &group->targets)
        escape_print_line(stderr, "Sampling %s (pid %d)", target->executable, target->pid);
    vec_for_each (target, &group->targets)
        TRY(start_child(group, target));
    return printer_start(group->print_lock, &group->printer);
}

static int conclude(const struct group *group)
{
    if (!group->sampled)
        return command_fail(EXIT_FAILED, error_new("none of the processes could be sampled"));
    escape_print_line(stderr, "Sampled %zu of %zu process%s%s%s", group->sampled,
                      group->targets.count, group->targets.count == 1 ? "" : "es",
                      keeps_recordings(group) ? "; for one report, run: racewatch report " : "",
                      keeps_recordings(group) ? group->options->output : "");
    if (group->failed)
        return EXIT_FAILED;
    if (group->found_race)
        return EXIT_RACE;
    return group->inconclusive == group->sampled ? EXIT_INCONCLUSIVE : EXIT_NO_RACE;
}

int record_group(const struct record_options *options)
{
    struct group group = {.options = options, .signal_fd = -1, .print_lock = -1};
    struct error *error = prepare(&group) ?: start(&group);
    if (error)
        signal_children(&group, SIGTERM);
    supervise(&group);
    error_free(printer_finish(group.printer));
    int status = error ? command_fail(EXIT_FAILED, error) : conclude(&group);

    cleanup_close(&group.print_lock);
    cleanup_close(&group.signal_fd);
    process_list_free(&group.targets);
    return status;
}
