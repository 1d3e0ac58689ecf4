/* `racewatch report`: a recording in, a report out. It needs neither root nor the target. */
#include <getopt.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/escape.h"
#include "base/util.h"
#include "cli/commands.h"
#include "cli/resymbolize.h"
#include "cli/shared_options.h"
#include "detect/suppressions.h"
#include "recording/output.h"
#include "recording/reader.h"
#include "recording/writer.h"
#include "report/formats.h"
#include "report/json.h"
#include "report/text.h"

static const char help[] =
    "Usage: racewatch report [OPTION...] [FILE]\n"
    "\n"
    "Prints the races in a recording (default: " RECORDING_DEFAULT_PATH ").\n"
    "\n"
    "Options:\n"
    "      --format FORMAT    text (default) or json\n"
    "  -o, --output OUT       write to this file instead of standard output\n"
    "      --fail-on VERDICT  exit with 66 for a race that is at least this: confirmed\n"
    "                         (default) or possible\n"
    "      --suppressions FILE\n"
    "                         leave out the races that this file names, in\n"
    "                         ThreadSanitizer's syntax (repeatable)\n"
    "      --debug-dir DIR    name stripped code from the debug files here (repeatable);\n"
    "                         debuginfod is asked only if DEBUGINFOD_URLS is set\n"
    "  -h, --help             show this help\n"
    "\n"
    "Examples:\n"
    "  racewatch report\n"
    "  racewatch report --format json -o races.json monday.data\n"
    "  racewatch report --debug-dir ./symbols --suppressions tsan.supp\n"
    "\n"
    "Exit status: 0 no confirmed race, 66 at least one, 1 failure, 2 bad usage.\n";

#pragma weak folded_write
#pragma weak html_write
#pragma weak perf_write
#pragma weak pprof_write
#pragma weak sarif_write

static const struct format {
    const char *name;
    void (*write_run)(FILE *out, const struct run *run);
    format_writer *write;
} formats[] = {
    {"text", text_write_run, NULL}, {"json", json_write_run, NULL}, {"html", NULL, html_write},
    {"sarif", NULL, sarif_write},   {"perf", NULL, perf_write},     {"pprof", NULL, pprof_write},
    {"folded", NULL, folded_write},
};

struct report_options {
    bool help;
    const struct format *format;
    const char *input;
    char **more_inputs;
    const char *source_root;
    const char *output; /* NULL for standard output */
    enum verdict fail_on;
    struct suppressions suppressions;
    pattern_vec debug_folders;
};

static struct error *parse_format(const char *name, const struct format **format)
{
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        if (strcmp(name, formats[i].name) == 0 && (formats[i].write || formats[i].write_run)) {
            *format = &formats[i];
            return NULL;
        }
    }
    return error_new("unknown format '%s'; use text or json", name);
}

static struct error *parse_options(int argc, char **argv, struct report_options *options)
{
    static const struct option long_options[] = {
        {"format", required_argument, NULL, 'f'},
        {"output", required_argument, NULL, 'o'},
        {"fail-on", required_argument, NULL, 'F'},
        {"suppressions", required_argument, NULL, 's'},
        {"debug-dir", required_argument, NULL, 'D'},
        {"source-root", required_argument, NULL, 'R'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };

    *options = (struct report_options){
        .format = &formats[0],
        .input = RECORDING_DEFAULT_PATH,
        .fail_on = VERDICT_CONFIRMED,
    };
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, ":o:h", long_options, NULL)) != -1;) {
        switch (code) {
        case 'f':
            TRY(parse_format(optarg, &options->format));
            break;
        case 'o':
            options->output = strcmp(optarg, "-") == 0 ? NULL : optarg;
            break;
        case 'F':
            TRY(parse_fail_on(optarg, &options->fail_on));
            break;
        case 's':
            TRY(suppressions_load(&options->suppressions, optarg));
            break;
        case 'D':
            TRY(add_debug_folder(&options->debug_folders, optarg));
            break;
        case 'R':
            options->source_root = optarg;
            break;
        case 'h':
            options->help = true;
            return NULL;
        default:
            return command_bad_option(code, argv);
        }
    }
    if (argc - optind > 1 && !options->format->write)
        return error_new("unexpected argument '%s'; give one recording", argv[optind + 1]);
    if (optind < argc)
        options->input = argv[optind++];
    options->more_inputs = argv + optind;
    return NULL;
}

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* What a shell's `>` would leave: an earlier file's mode, else the umask's. */
static mode_t mode_for(const char *path)
{
    struct stat earlier;
    if (lstat(path, &earlier) == 0)
        return earlier.st_mode & DEFFILEMODE;
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static struct error *write_format(FILE *out, const struct report_options *options, struct run *run)
{
    if (options->format->write_run) {
        options->format->write_run(out, run);
        return NULL;
    }
    struct digest digest = {0};
    digest_add(&digest, run);
    struct error *error = NULL;
    for (char **path = options->more_inputs; *path && !(error = recording_read(*path, run)); path++)
        digest_add(&digest, run);
    digest_finish(&digest);
    struct format_options settings = {options->source_root, options->output};
    error = error ?: options->format->write(out, &digest, &settings);
    digest_free(&digest);
    return error;
}

static struct error *write_to_file(const struct report_options *options, struct run *run)
{
    const char *path = options->output;
    AUTO_FREE char *report = NULL;
    size_t size;
    FILE *memory = open_memstream(&report, &size);
    if (!memory)
        return error_from_errno("cannot build the report");
    struct error *error = write_format(memory, options, run);
    bool truncated = ferror(memory);
    if (fclose(memory) || truncated)
        return error ?: error_from_errno("cannot build the report");
    TRY(error);

    struct output output;
    TRY(output_open(path, EARLIER_REPLACED, mode_for(path), &output));
    error = output_write(&output, report, size) ?: output_publish(&output);
    output_close(&output);
    return error;
}

static struct error *write_report(const struct report_options *options, struct run *run)
{
    /* Past `ulimit -f`, fail and clean up rather than die. */
    signal(SIGXFSZ, SIG_IGN);
    if (options->output)
        return write_to_file(options, run);
    TRY(write_format(stdout, options, run));
    if (fflush(stdout) || ferror(stdout))
        return error_from_errno("cannot write to standard output");
    return NULL;
}

static int report(const struct report_options *options)
{
    if (options->output && same_file(options->output, options->input))
        return command_fail(EXIT_USAGE, error_new("%s is the recording itself; choose another path "
                                                  "with -o",
                                                  options->output));

    struct run run;
    struct error *error = recording_read(options->input, &run);
    if (error)
        return command_fail(EXIT_FAILED, error);
    if (!run.complete)
        escape_print_line(stderr,
                          "racewatch: warning: %s is incomplete (cut off, damaged or still being "
                          "written); reporting what is intact",
                          options->input);

    const char *servers = getenv("DEBUGINFOD_URLS");
    if (options->debug_folders.count || (servers && *servers))
        resymbolize_run(&run, &options->debug_folders);
    suppressions_apply(&options->suppressions, &run);

    int status = has_race(&run.races, options->fail_on) ? EXIT_RACE : EXIT_NO_RACE;
    error = write_report(options, &run);
    races_free(&run.races);
    return error ? command_fail(EXIT_FAILED, error) : status;
}

int command_report(int argc, char **argv)
{
    struct report_options options;
    struct error *error = parse_options(argc, argv, &options);
    int status = EXIT_NO_RACE;
    if (error)
        status = command_fail(EXIT_USAGE, error);
    else if (options.help)
        fputs(help, stdout);
    else
        status = report(&options);

    suppressions_free(&options.suppressions);
    vec_free(&options.debug_folders);
    return status;
}
