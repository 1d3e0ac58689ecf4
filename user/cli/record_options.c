#include "cli/record_options.h"

#include <getopt.h>
#include <limits.h>

#include "base/clock.h"
#include "base/util.h"
#include "cli/commands.h"
#include "cli/known_races.h"
#include "cli/values.h"
#include "recording/writer.h"

#define DEFAULT_FOLDER "racewatch.d"
#define DEFAULT_BUDGET 0.02
#define DEFAULT_MAX_PAUSE MILLISECOND
#define SHORTEST_MAX_PAUSE (100 * MICROSECOND)
#define LONGEST_MAX_PAUSE (10 * SECOND)

static const char help[] =
    "Usage: racewatch record [OPTION...] -p PID\n"
    "       racewatch record [OPTION...] [--cgroup PATH] [--name PATTERN]\n"
    "       racewatch record [OPTION...] -- COMMAND [ARGUMENT...]\n"
    "\n"
    "Samples a process until the duration ends, it exits, or racewatch gets SIGINT or\n"
    "SIGTERM. Prints each new race at once, and saves them all in a recording.\n"
    "\n"
    "Options:\n"
    "  -p, --pid PID          attach to this process\n"
    "      --start-time TICKS refuse it unless it has this start time, as in /proc/PID/stat\n"
    "      --children         sample the descendants of -p too, as those of a command are\n"
    "      --no-children      sample the command alone\n"
    "      --cgroup PATH      attach to the processes in this cgroup or below (repeatable)\n"
    "      --name PATTERN     attach to the processes with a matching name; in a tree,\n"
    "                         sample only those (default: all but build tools; repeatable)\n"
    "      --skip PATTERN     in a tree, leave out those with a matching name (repeatable)\n"
    "  -d, --duration TIME    stop after this long: 30s, 1.5m, 1h30m (default: no limit)\n"
    "  -o, --output FILE      the recording (default: " RECORDING_DEFAULT_PATH "); an earlier\n"
    "                         one is kept as FILE.old. With --cgroup or --name, a folder of\n"
    "                         recordings (default: " DEFAULT_FOLDER ")\n"
    "      --budget PERCENT   share of the target's CPU time to spend (default: 2%)\n"
    "      --max-pause TIME   longest hold of one thread, 100us to 10s (default: 1ms);\n"
    "                         above 5ms, threads are parked with ptrace instead of spinning\n"
    "      --launch-pauses TIME\n"
    "                         how long parks may stall a program that has just been\n"
    "                         started, beside the budget (default: the budget of 3s)\n"
    "      --halt-on-race     stop at the first confirmed race\n"
    "      --fail-on VERDICT  exit with 66 for a race that is at least this: confirmed\n"
    "                         (default) or possible. Add inconclusive, to exit with 67 if\n"
    "                         the run saw too little\n"
    "      --suppressions FILE\n"
    "                         leave out the races that this file names, in\n"
    "                         ThreadSanitizer's syntax, or by id or MODULE+0xOFFSET\n"
    "                         (repeatable)\n"
    "      --no-volatile      leave out races on a volatile variable\n"
    "      --debug-dir DIR    look here too for separate debug files (repeatable)\n"
    "      --focus PATTERN    spend the budget on matching code (repeatable)\n"
    "      --exclude PATTERN  spend none of it on matching code (repeatable)\n"
    "      --watch SYMBOL|ADDRESS[:LEN]\n"
    "                         guard one variable, of up to 4096 bytes\n"
    "      --recheck FILE     spend it all on the races in FILE: a recording, or a log\n"
    "                         with reports of -race or ThreadSanitizer (repeatable)\n"
    "      --no-uprobes       use debug registers alone; never patch the target's code\n"
    "      --force-uprobes    probe even a program that looks as if it patches its own code\n"
    "      --coverage DIR     remember here how far each build has been sampled, and go on\n"
    "                         from there\n"
    "      --host NAME, --container NAME, --pod NAMESPACE/NAME\n"
    "                         where reports say that the target ran (default: what it shows)\n"
    "  -h, --help             show this help\n"
    "\n"
    "A PATTERN is a substring of a function, package, file or module. In it, * matches\n"
    "anything, ^ the start and $ the end, as in ThreadSanitizer's suppressions.\n"
    "\n"
    "Examples:\n"
    "  racewatch record -p 1234 -d 30s\n"
    "  racewatch record -p 1234 --focus reverseproxy --budget 10%\n"
    "  racewatch record -p 1234 --watch main.counter\n"
    "  racewatch record -p 1234 --recheck ci.log -d 1m\n"
    "  racewatch record --cgroup /system.slice/nginx.service -d 5m\n"
    "  racewatch record --max-pause 200ms --halt-on-race -- ./server.test\n"
    "  racewatch record --budget 20% --max-pause 200ms -- go test -count=1 ./...\n"
    "\n"
    "Exit status: 0 no confirmed race, 66 at least one, 1 failure, 2 bad usage,\n"
    "67 inconclusive (only with --fail-on).\n";

enum {
    OPTION_BUDGET = UCHAR_MAX + 1,
    OPTION_MAX_PAUSE,
    OPTION_HALT_ON_RACE,
    OPTION_FAIL_ON,
    OPTION_SUPPRESSIONS,
    OPTION_NO_VOLATILE,
    OPTION_DEBUG_DIR,
    OPTION_FOCUS,
    OPTION_EXCLUDE,
    OPTION_WATCH,
    OPTION_NO_UPROBES,
    OPTION_FORCE_UPROBES,
    OPTION_COVERAGE,
    OPTION_HOST,
    OPTION_CONTAINER,
    OPTION_POD,
    OPTION_CGROUP,
    OPTION_NAME,
    OPTION_START_TIME,
    OPTION_CHILDREN,
    OPTION_NO_CHILDREN,
    OPTION_SKIP,
    OPTION_RECHECK,
    OPTION_LAUNCH_PAUSES,
};

/* '+' stops at the first word that is no option, so that a command keeps its own. */
static const char short_options[] = "+:p:d:o:h";

static const struct option long_options[] = {
    {"pid", required_argument, NULL, 'p'},
    {"start-time", required_argument, NULL, OPTION_START_TIME},
    {"cgroup", required_argument, NULL, OPTION_CGROUP},
    {"name", required_argument, NULL, OPTION_NAME},
    {"skip", required_argument, NULL, OPTION_SKIP},
    {"children", no_argument, NULL, OPTION_CHILDREN},
    {"no-children", no_argument, NULL, OPTION_NO_CHILDREN},
    {"launch-pauses", required_argument, NULL, OPTION_LAUNCH_PAUSES},
    {"duration", required_argument, NULL, 'd'},
    {"output", required_argument, NULL, 'o'},
    {"budget", required_argument, NULL, OPTION_BUDGET},
    {"max-pause", required_argument, NULL, OPTION_MAX_PAUSE},
    {"halt-on-race", no_argument, NULL, OPTION_HALT_ON_RACE},
    {"fail-on", required_argument, NULL, OPTION_FAIL_ON},
    {"suppressions", required_argument, NULL, OPTION_SUPPRESSIONS},
    {"no-volatile", no_argument, NULL, OPTION_NO_VOLATILE},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"focus", required_argument, NULL, OPTION_FOCUS},
    {"exclude", required_argument, NULL, OPTION_EXCLUDE},
    {"watch", required_argument, NULL, OPTION_WATCH},
    {"recheck", required_argument, NULL, OPTION_RECHECK},
    {"no-uprobes", no_argument, NULL, OPTION_NO_UPROBES},
    {"force-uprobes", no_argument, NULL, OPTION_FORCE_UPROBES},
    {"coverage", required_argument, NULL, OPTION_COVERAGE},
    {"host", required_argument, NULL, OPTION_HOST},
    {"container", required_argument, NULL, OPTION_CONTAINER},
    {"pod", required_argument, NULL, OPTION_POD},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static struct error *set_pid(struct record_options *options, const char *text)
{
    if (options->pid)
        return error_new("-p was given twice; choose several processes with --cgroup or --name");
    return parse_pid(text, &options->pid);
}

static struct error *set_output(struct record_options *options, const char *path)
{
    if (!*path || strcmp(path, "-") == 0)
        return error_new("--output: '%s' is not a file name; give one, or /dev/null", path);
    options->output = path;
    return NULL;
}

static struct error *set_max_pause(struct sampler_options *sampler, const char *text)
{
    TRY(parse_duration("--max-pause", text, BARE_NUMBER_REFUSED, &sampler->max_pause_ns));
    if (sampler->max_pause_ns < SHORTEST_MAX_PAUSE || sampler->max_pause_ns > LONGEST_MAX_PAUSE)
        return error_new("--max-pause: '%s' is out of range; give 100us to 10s", text);
    return NULL;
}

static struct error *set_watch(struct sampler_options *sampler, const char *text)
{
    if (sampler->has_watch)
        return error_new("--watch was given twice; guard one variable in each run");
    sampler->has_watch = true;
    return parse_watch(text, &sampler->watch);
}

static struct error *set_coverage(struct record_options *options, const char *path)
{
    if (!*path)
        return error_new("--coverage: the path is empty; name a folder");
    options->coverage.path = path;
    return NULL;
}

static struct error *add_choice(pattern_vec *choices, const char *option, const char *text)
{
    if (!text[strspn(text, "^*$")])
        return error_new("%s: '%s' would choose every process; be more precise", option, text);
    vec_push(choices, text);
    return NULL;
}

static struct error *add_pattern(pattern_vec *patterns, const char *option, const char *pattern)
{
    if (!*pattern)
        return error_new("%s: the pattern is empty; name a function, package, file or module",
                         option);
    vec_push(patterns, pattern);
    return NULL;
}

static struct error *apply_option(int code, char **argv, struct record_options *options)
{
    struct sampler_options *sampler = &options->sampler;
    switch (code) {
    case 'p':
        return set_pid(options, optarg);
    case OPTION_START_TIME:
        options->sampler.ends_at_exec = true;
        return parse_start_time(optarg, &options->start_ticks);
    case 'd':
        return parse_duration("--duration", optarg, BARE_NUMBER_IS_SECONDS, &options->duration_ns);
    case 'o':
        return set_output(options, optarg);
    case OPTION_BUDGET:
        return parse_percentage("--budget", optarg, &sampler->budget);
    case OPTION_MAX_PAUSE:
        return set_max_pause(sampler, optarg);
    case OPTION_FAIL_ON:
        return parse_fail_on(optarg, &options->fail_on);
    case OPTION_SUPPRESSIONS:
        sampler->suppressions = &options->suppressions;
        return suppressions_load(&options->suppressions, optarg);
    case OPTION_NO_VOLATILE:
        sampler->suppressions = &options->suppressions;
        options->suppressions.hides_volatile = true;
        return NULL;
    case OPTION_DEBUG_DIR:
        return add_debug_folder(&sampler->debug_folders, optarg);
    case OPTION_FOCUS:
        return add_pattern(&sampler->focus, "--focus", optarg);
    case OPTION_EXCLUDE:
        return add_pattern(&sampler->exclude, "--exclude", optarg);
    case OPTION_WATCH:
        return set_watch(sampler, optarg);
    case OPTION_RECHECK:
        sampler->known_races = &options->known_races;
        return known_races_read(optarg, &options->known_races);
    case OPTION_HALT_ON_RACE:
        options->halt_on_race = true;
        return NULL;
    case OPTION_NO_UPROBES:
        sampler->no_uprobes = true;
        return NULL;
    case OPTION_FORCE_UPROBES:
        sampler->force_uprobes = true;
        return NULL;
    case OPTION_COVERAGE:
        return set_coverage(options, optarg);
    case OPTION_CGROUP:
        return add_choice(&options->cgroups, "--cgroup", optarg);
    case OPTION_NAME:
        return add_choice(&options->names, "--name", optarg);
    case OPTION_SKIP:
        return add_choice(&options->skipped, "--skip", optarg);
    case OPTION_CHILDREN:
        options->follows_children = true;
        return NULL;
    case OPTION_NO_CHILDREN:
        options->leaves_children = true;
        return NULL;
    case OPTION_LAUNCH_PAUSES:
        return parse_duration("--launch-pauses", optarg, BARE_NUMBER_REFUSED,
                              &sampler->launch_pauses_ns);
    case OPTION_HOST:
        return parse_name("--host", optarg, &options->host);
    case OPTION_CONTAINER:
        return parse_name("--container", optarg, &options->container_info.container);
    case OPTION_POD:
        return parse_pod(optarg, &options->container_info.pod_namespace,
                         &options->container_info.pod);
    default:
        return command_bad_option(code, argv);
    }
}

bool record_options_choose_group(const struct record_options *options)
{
    return options->cgroups.count || (options->names.count && !options->follows_children);
}

static struct error *settle_children(struct record_options *options)
{
    if (options->follows_children && options->leaves_children)
        return error_new("both --children and --no-children were given; choose one");
    if (options->follows_children && !options->pid && !options->command)
        return error_new("--children follows the process of -p; give that too");
    options->follows_children |= options->command && !options->leaves_children;
    if (options->skipped.count && !options->follows_children)
        return error_new("--skip chooses among descendants; give a command, or -p with --children");
    if (options->sampler.launch_pauses_ns && !options->command)
        return error_new("--launch-pauses is for a command that racewatch starts; leave it out");
    return NULL;
}

/* `words` is what follows the options. Without "--", a stray word must not be run as root. */
static struct error *set_target(struct record_options *options, char **words)
{
    if (words[0] && strcmp(words[0], "--") != 0)
        return error_new("unexpected argument '%s'; give -p PID, or -- before a command", words[0]);
    if (words[0] && words[1])
        options->command = words + 1;

    if (options->pid && options->command)
        return error_new("both -p and a command were given; choose one");
    if (options->start_ticks && !options->pid)
        return error_new("--start-time describes the process of -p; give that too");
    TRY(settle_children(options));
    bool is_group = record_options_choose_group(options);
    if (is_group && (options->pid || options->command))
        return error_new("--cgroup and --name choose the processes; leave out %s",
                         options->pid ? "-p" : "the command");
    if (!is_group && !options->pid && !options->command)
        return error_new("nothing to record; give -p PID, --cgroup, --name, or -- and a command");
    if (!options->output)
        options->output = is_group ? DEFAULT_FOLDER : RECORDING_DEFAULT_PATH;
    return NULL;
}

struct error *record_options_parse(int argc, char **argv, struct record_options *options)
{
    *options = (struct record_options){
        .fail_on.verdict = VERDICT_CONFIRMED,
        .sampler = {.budget = DEFAULT_BUDGET, .max_pause_ns = DEFAULT_MAX_PAUSE},
    };

    int end_of_options = 1;
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, short_options, long_options, NULL)) != -1;) {
        if (code == 'h') {
            fputs(help, stdout);
            options->help = true;
            return NULL;
        }
        TRY(apply_option(code, argv, options));
        end_of_options = optind;
    }
    if (options->sampler.known_races &&
        (options->sampler.focus.count || options->sampler.has_watch))
        return error_new("--recheck aims the whole budget; leave out --focus and --watch");
    return set_target(options, argv + end_of_options);
}

void record_options_free(struct record_options *options)
{
    vec_free(&options->cgroups);
    vec_free(&options->names);
    vec_free(&options->skipped);
    races_free(&options->known_races);
    vec_free(&options->sampler.focus);
    vec_free(&options->sampler.exclude);
    vec_free(&options->sampler.debug_folders);
    suppressions_free(&options->suppressions);
}
