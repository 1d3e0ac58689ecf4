#include "cli/report_options.h"

#include <getopt.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/util.h"
#include "cli/commands.h"
#include "recording/writer.h"

#define USUAL_WIDTH 80

const char report_help[] =
    "Usage: racewatch report [OPTION...] [FILE|FOLDER...]\n"
    "\n"
    "Prints the races in recordings (default: " RECORDING_DEFAULT_PATH "), one for each bug.\n"
    "\n"
    "Output:\n"
    "      --format FORMAT    table (default on a terminal), text (default elsewhere),\n"
    "                         json, html, sarif, perf, pprof or folded\n"
    "  -o, --output OUT       write to this file instead of standard output\n"
    "  -g, --call-graph       show both stacks under each row of the table\n"
    "      --shared           show the hot shared addresses, racy or not (table, json)\n"
    "      --explain PLACE    say how far sampling got with FILE:LINE, or a function\n"
    "  -s, --sort KEYS        order by count, verdict, kind, variable, symbol, module,\n"
    "                         id, first, last or processes (table: verdict,count)\n"
    "      --source-root DIR  make source paths in SARIF relative to this folder\n"
    "      --no-pager         do not page on a terminal; NO_COLOR turns colour off\n"
    "\n"
    "Which races (each is repeatable):\n"
    "      --verdict VERDICT  only confirmed ones, or only possible ones\n"
    "      --symbol TEXT      only those with this in a function's or variable's name,\n"
    "                         or with this id or MODULE+0xOFFSET\n"
    "      --id ID            only the one whose id starts so\n"
    "      --baseline FILE    only those that this recording, or folder, does not have\n"
    "      --suppressions FILE\n"
    "                         not those that this file names, in ThreadSanitizer's syntax\n"
    "      --no-volatile      not those on a volatile variable\n"
    "\n"
    "Other options:\n"
    "      --fail-on VERDICT  exit with 66 for a race that is at least this: confirmed\n"
    "                         (default) or possible. Add inconclusive, to exit with 67 if\n"
    "                         the run saw too little\n"
    "      --debug-dir DIR    name and judge stripped code by the debug files here;\n"
    "                         debuginfod is asked only if DEBUGINFOD_URLS is set\n"
    "      --source-dir DIR   and by the source here (both are repeatable)\n"
    "  -h, --help             show this help\n"
    "\n"
    "Examples:\n"
    "  racewatch report -g --symbol Cart\n"
    "  racewatch report --shared\n"
    "  racewatch report --explain cart.go:41\n"
    "  racewatch report --format html -o races.html recordings/\n"
    "  racewatch report --baseline release.data staging/\n"
    "  racewatch report --format sarif --source-root . -o races.sarif\n"
    "  racewatch report --format perf -o perf.data; perf report --symfs perf.data.symfs\n"
    "  racewatch report --debug-dir ./symbols --source-dir . --suppressions tsan.supp\n"
    "\n"
    "Exit status: 0 no confirmed race shown, 66 at least one, 1 failure, 2 bad usage,\n"
    "67 inconclusive (only with --fail-on).\n";

static const struct format formats[] = {
    {"table", table_write, FOR_PEOPLE, NULL},
    {"text", text_write, FOR_PEOPLE, NULL},
    {"json", json_write, FOR_PROGRAMS, NULL},
    {"html", html_write, FOR_PROGRAMS, NULL},
    {"sarif", sarif_write, FOR_PROGRAMS, NULL},
    {"perf", perf_write, FOR_PROGRAMS_ONLY, perf_write_beside},
    {"pprof", pprof_write, FOR_PROGRAMS_ONLY, NULL},
    {"folded", folded_write, FOR_PROGRAMS, NULL},
};

enum {
    OPTION_BASELINE = UCHAR_MAX + 1,
    OPTION_DEBUG_DIR,
    OPTION_EXPLAIN,
    OPTION_FAIL_ON,
    OPTION_FORMAT,
    OPTION_ID,
    OPTION_NO_VOLATILE,
    OPTION_NO_PAGER,
    OPTION_SHARED,
    OPTION_SOURCE_DIR,
    OPTION_SOURCE_ROOT,
    OPTION_SUPPRESSIONS,
    OPTION_SYMBOL,
    OPTION_VERDICT,
    OPTION_CALL_GRAPH,
};

static const struct option long_options[] = {
    {"baseline", required_argument, NULL, OPTION_BASELINE},
    {"call-graph", no_argument, NULL, OPTION_CALL_GRAPH},
    {"debug-dir", required_argument, NULL, OPTION_DEBUG_DIR},
    {"explain", required_argument, NULL, OPTION_EXPLAIN},
    {"fail-on", required_argument, NULL, OPTION_FAIL_ON},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"help", no_argument, NULL, 'h'},
    {"id", required_argument, NULL, OPTION_ID},
    {"no-volatile", no_argument, NULL, OPTION_NO_VOLATILE},
    {"no-pager", no_argument, NULL, OPTION_NO_PAGER},
    {"output", required_argument, NULL, 'o'},
    {"shared", no_argument, NULL, OPTION_SHARED},
    {"sort", required_argument, NULL, 's'},
    {"source-dir", required_argument, NULL, OPTION_SOURCE_DIR},
    {"source-root", required_argument, NULL, OPTION_SOURCE_ROOT},
    {"suppressions", required_argument, NULL, OPTION_SUPPRESSIONS},
    {"symbol", required_argument, NULL, OPTION_SYMBOL},
    {"verdict", required_argument, NULL, OPTION_VERDICT},
    {0},
};

static struct error *set_format(struct report_options *options, const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        if (strcmp(name, formats[i].name) == 0) {
            options->format = &formats[i];
            return NULL;
        }
    }
    return error_new("unknown format '%s'; use text or json, or table, html, sarif, perf, pprof or "
                     "folded",
                     name);
}

static struct error *add_sort_key(struct report_options *options, const char *name)
{
    for (enum sort_key key = 0; key < SORT_KEY_COUNT; key++) {
        if (strcmp(name, sort_key_name(key)) == 0) {
            vec_push(&options->order, key);
            return NULL;
        }
    }
    return error_new(
        "--sort: '%s' is not a key; use count, verdict, kind, variable, symbol, module, "
        "id, first, last or processes",
        name);
}

static struct error *add_verdict(struct report_options *options, const char *name)
{
    enum verdict verdict;
    TRY(parse_verdict("--verdict", name, &verdict));
    vec_push(&options->filter.verdicts, verdict);
    return NULL;
}

static struct error *add_id(struct report_options *options, const char *text)
{
    struct id_prefix prefix;
    if (!id_prefix_parse(text, &prefix))
        return error_new("--id: '%s' is not a race's id; give 1 to %d of its hex digits", text,
                         ID_DIGITS);
    vec_push(&options->filter.ids, prefix);
    return NULL;
}

static struct error *add_each(struct report_options *options, const char *list,
                              struct error *(*add)(struct report_options *, const char *))
{
    AUTO_FREE char *copy = xstrdup(list);
    for (char *rest = copy; rest;)
        TRY(add(options, strsep(&rest, ",")));
    return NULL;
}

static struct error *apply_option(struct report_options *options, int code, char **argv)
{
    switch (code) {
    case OPTION_FORMAT:
        return set_format(options, optarg);
    case 's':
        return add_each(options, optarg, add_sort_key);
    case OPTION_VERDICT:
        return add_each(options, optarg, add_verdict);
    case OPTION_ID:
        return add_each(options, optarg, add_id);
    case OPTION_FAIL_ON:
        return parse_fail_on(optarg, &options->fail_on);
    case OPTION_SUPPRESSIONS:
        return suppressions_load(&options->suppressions, optarg);
    case OPTION_DEBUG_DIR:
        return add_debug_folder(&options->debug_folders, optarg);
    case OPTION_SOURCE_DIR:
        return add_source_folder(&options->source_folders, optarg);
    case OPTION_NO_VOLATILE:
        options->suppressions.hides_volatile = true;
        return NULL;
    case OPTION_SYMBOL:
        vec_push(&options->filter.symbols, (struct wanted_symbol){optarg, selector_parse(optarg)});
        return *optarg ? NULL : error_new("--symbol is empty; give part of a name");
    case OPTION_SOURCE_ROOT:
        options->settings.source_root = optarg;
        return *optarg ? NULL : error_new("--source-root is empty; give a folder");
    case OPTION_EXPLAIN:
        options->explained = optarg;
        return *optarg ? NULL : error_new("--explain is empty; give FILE:LINE, or a function");
    case OPTION_BASELINE:
        vec_push(&options->baselines, optarg);
        return NULL;
    case 'o':
        options->settings.output_path = strcmp(optarg, "-") == 0 ? NULL : optarg;
        return NULL;
    case 'g':
    case OPTION_CALL_GRAPH:
        options->settings.call_graphs = true;
        return NULL;
    case OPTION_SHARED:
        options->settings.shared = true;
        return NULL;
    case OPTION_NO_PAGER:
        options->uses_pager = false;
        return NULL;
    case 'h':
        options->help = true;
        return NULL;
    default:
        return command_bad_option(code, argv);
    }
}

static void suit_terminal(struct report_options *options)
{
    const char *type = getenv("TERM"), *no_colour = getenv("NO_COLOR");
    bool is_dumb = !type || strcmp(type, "dumb") == 0;
    struct winsize window = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
    options->settings.width = window.ws_col ?: USUAL_WIDTH;
    options->settings.colour = !is_dumb && !(no_colour && *no_colour);
    options->uses_pager &= !is_dumb && options->format->audience == FOR_PEOPLE;
}

static struct error *check_shared(const struct report_options *options)
{
    format_writer *write = options->format->write;
    if (write != table_write && write != json_write)
        return error_new("--shared has no %s form; use --format table or json",
                         options->format->name);
    if (write == table_write && (options->baselines.count || options->order.count))
        return error_new("%s applies to races, which --shared does not list; leave one out",
                         options->order.count ? "--sort" : "--baseline");
    return NULL;
}

bool report_options_want_debug_files(const struct report_options *options)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    return options->debug_folders.count || (servers && *servers);
}

static struct error *settle(struct report_options *options)
{
    const struct format_options *settings = &options->settings;
    bool on_terminal = !settings->output_path && isatty(STDOUT_FILENO);
    bool wants_table = on_terminal || settings->shared || settings->call_graphs;
    if (options->explained && (options->format || settings->output_path || settings->shared))
        return error_new("--explain prints its own text; leave out --format, -o and --shared");
    if (!options->format)
        TRY(set_format(options, wants_table ? "table" : "text"));
    if (on_terminal && options->format->audience == FOR_PROGRAMS_ONLY)
        return error_new(
            "--format %s is binary, and will not go to a terminal; give a file with -o",
            options->format->name);
    if (options->source_folders.count && !report_options_want_debug_files(options))
        return error_new("--source-dir needs --debug-dir too, with the build or its debug file");
    if (settings->shared)
        TRY(check_shared(options));

    if (on_terminal)
        suit_terminal(options);
    else
        options->uses_pager = false;
    if (!options->order.count && options->format->write == table_write)
        TRY(add_each(options, "verdict,count", add_sort_key));
    if (!options->inputs.count)
        vec_push(&options->inputs, RECORDING_DEFAULT_PATH);
    options->settings.recording = options->inputs.count == 1 ? options->inputs.items[0] : NULL;
    return NULL;
}

struct error *report_options_parse(int argc, char **argv, struct report_options *options)
{
    *options = (struct report_options){.fail_on.verdict = VERDICT_CONFIRMED, .uses_pager = true};
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, ":o:s:gh", long_options, NULL)) != -1;) {
        TRY(apply_option(options, code, argv));
        if (options->help)
            return NULL;
    }
    while (optind < argc)
        vec_push(&options->inputs, argv[optind++]);
    return settle(options);
}

void report_options_free(struct report_options *options)
{
    vec_free(&options->inputs);
    vec_free(&options->baselines);
    suppressions_free(&options->suppressions);
    vec_free(&options->debug_folders);
    vec_free(&options->source_folders);
    filter_free(&options->filter);
    vec_free(&options->order);
}
