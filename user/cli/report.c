/* `racewatch report`: recordings in, a report out. It needs neither root nor the target. */
#include "cli/commands.h"
#include "cli/report_input.h"
#include "cli/report_output.h"

static struct error *subtract_baseline(const struct report_input *input, struct digest *digest,
                                       bool *any_refused)
{
    struct digest baseline = {0};
    struct error *error = report_input_read(input, &baseline, any_refused);
    digest_subtract(digest, &baseline);
    digest_free(&baseline);
    return error;
}

/* A gate must not pass on the strength of recordings that nobody has read. */
static int status_of(const struct digest *digest, const struct fail_on *fail_on, bool any_refused)
{
    int status = status_of_digest(digest, fail_on);
    return status != EXIT_RACE && any_refused ? EXIT_FAILED : status;
}

static int report(struct report_options *options)
{
    const char *output_path = options->settings.output_path;
    struct report_input baseline = {.paths = &options->baselines, .output_path = output_path};
    struct explainer explainer = {options->explained, .debug_folders = &options->debug_folders};
    struct report_input input = {
        .paths = &options->inputs,
        .output_path = output_path,
        .suppressions = &options->suppressions,
        .explainer = options->explained ? &explainer : NULL,
    };
    struct error *error = report_input_check(&input) ?: report_input_check(&baseline);
    if (error)
        return command_fail(EXIT_USAGE, error);

    struct digest digest = {0};
    bool any_refused = false;
    input.library = report_options_want_debug_files(options)
                        ? library_create(&options->debug_folders, &options->source_folders)
                        : NULL;
    error = report_input_read(&input, &digest, &any_refused);
    library_destroy(input.library);
    if (!error && options->baselines.count)
        error = subtract_baseline(&baseline, &digest, &any_refused);
    if (!error) {
        digest_filter(&digest, &options->filter);
        digest_sort(&digest, &options->order);
        error = input.explainer ? explainer_write(&explainer, stdout)
                                : report_output_write(options, &digest);
    }
    if (!error)
        suppressions_write_unmatched(stderr, &options->suppressions,
                                     "what was recorded, which lacks what `record` suppressed");
    int status = status_of(&digest, &options->fail_on, any_refused);
    digest_free(&digest);
    explainer_free(&explainer);
    return error ? command_fail(EXIT_FAILED, error) : status;
}

int command_report(int argc, char **argv)
{
    struct report_options options;
    struct error *error = report_options_parse(argc, argv, &options);
    int status = EXIT_NO_RACE;
    if (error)
        status = command_fail(EXIT_USAGE, error);
    else if (options.help)
        fputs(report_help, stdout);
    else
        status = report(&options);
    report_options_free(&options);
    return status;
}
