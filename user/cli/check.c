#include <getopt.h>
#include <sched.h>
#include <unistd.h>

#include "base/escape.h"
#include "cli/commands.h"
#include "cli/values.h"
#include "probe/machine.h"
#include "probe/programs.h"
#include "probe/uprobe/uprobe_method.h"
#include "proc/claim.h"
#include "program/modules.h"

static const char help[] =
    "Usage: racewatch check [-p PID]\n"
    "\n"
    "Says whether this machine, and a process, can be sampled, and what to change if not.\n"
    "It places no probe in the process.\n"
    "\n"
    "Options:\n"
    "  -p, --pid PID  check this process too\n"
    "  -h, --help     show this help\n"
    "\n"
    "Exit status: 0 it can be sampled, 1 it cannot, 2 bad usage.";

#define say(grade, ...) escape_print_line(stdout, grade __VA_ARGS__)
#define OK "ok       "
#define WARNING "warning  "

static void check_cpus(pid_t pid, const char *whose)
{
    cpu_set_t cpus;
    if (sched_getaffinity(pid, sizeof(cpus), &cpus) == 0 && CPU_COUNT(&cpus) < 2)
        say(WARNING, "%s may use only one CPU, so little can run during a hold; allow it two",
            whose);
}

static void describe_uprobes(void)
{
    switch (uprobe_method()) {
    case UPROBES_MULTI:
        say(OK, "uprobes, through uprobe_multi");
        break;
    case UPROBES_TRACEFS:
        say(OK, "uprobes, through tracefs; uprobe_multi (Linux 6.10) finds rare stores sooner");
        break;
    case UPROBES_NONE:
        say(WARNING, "neither uprobe_multi nor a writable tracefs, so sampling is as with "
                     "--no-uprobes; use Linux 6.10 or later to find more");
        break;
    }
}

static struct error *check_machine(void)
{
    TRY(machine_check_privileges());
    say(OK, "privileges");
    machine_warn_of_privileges(stdout);
    if (!machine_may_shield_from_oom())
        say(WARNING,
            "the OOM killer may take the watchdog too; grant CAP_SYS_RESOURCE to spare it");
    TRY(machine_check_btf());
    say(OK, "kernel BTF");

    struct programs *programs;
    TRY(programs_load(RW_SLOTS, &programs));
    programs_unload(programs);
    say(OK, "the BPF programs load");

    int available;
    TRY(machine_check_debug_registers(getpid(), 1, &available));
    say(OK, "hardware watchpoints");
    describe_uprobes();
    check_cpus(0, "racewatch");
    return NULL;
}

static void describe_module(const struct module *module)
{
    const char *path = module->mapping.path;
    if (module->is_runtime_library || module->is_alias)
        return;
    if (!module->image || !module->function_count)
        say(WARNING, "%s has no functions that can be found, and is left alone", path);
    else if (!module->may_probe)
        say(WARNING, "%s is mapped writable or shared, and is left alone", path);
    else if (image_checks_itself(module->image))
        say(WARNING, "%s may check its own code, and is left alone; --no-uprobes samples it", path);
    else if (module->is_executable && image_go(module->image) && !module->go.layout.tls_offset)
        say(WARNING, "%s is Go, but reports will name threads and not goroutines", path);
    else
        say(OK, "%s: %zu functions%s", path, module->function_count,
            image_go(module->image) ? ", Go" : "");
}

static struct error *check_process(const struct process *process)
{
    pid_t pid = process_pid(process);
    int available;
    AUTO_CLOSE int claim = -1;
    TRY(claim_process(process, &claim));
    TRY(machine_check_debug_registers(process_living_thread(process), RW_SLOTS, &available));
    say(OK, "process %d has a debug register free", pid);
    check_cpus(pid, "the process");

    module_vec modules = {0};
    modules_refresh(&modules, process, NULL);
    struct error *error = modules_check_executable(&modules, process);
    for (size_t i = 0; !error && i < modules.count; i++)
        describe_module(modules.items[i]);
    AUTO_FREE char *sign = error ? NULL : modules_find_patcher(&modules);
    if (sign)
        say(WARNING,
            "the process may patch or copy its own code, and is sampled as with --no-uprobes: %s",
            sign);
    modules_free(&modules);
    return error;
}

static struct error *check(pid_t pid)
{
    TRY(check_machine());
    if (!pid) {
        puts("This machine can be sampled.");
        return NULL;
    }
    struct process *process;
    TRY(machine_check_access(pid));
    TRY(process_open(pid, 0, &process));
    struct error *error = check_process(process);
    process_close(process);
    if (!error)
        printf("Process %d can be sampled.\n", pid);
    return error;
}

int command_check(int argc, char **argv)
{
    static const struct option options[] = {
        {"pid", required_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    pid_t pid = 0;
    for (int code; (code = getopt_long(argc, argv, ":p:h", options, NULL)) != -1;) {
        if (code == 'h') {
            puts(help);
            return EXIT_NO_RACE;
        }
        struct error *error =
            code == 'p' ? parse_pid(optarg, &pid) : command_bad_option(code, argv);
        if (error)
            return command_fail(EXIT_USAGE, error);
    }
    if (optind < argc)
        return command_fail(
            EXIT_USAGE,
            error_new("unexpected argument '%s'; name a process with -p", argv[optind]));
    struct error *error = check(pid);
    fflush(stdout);
    return error ? command_fail(EXIT_FAILED, error) : EXIT_NO_RACE;
}
