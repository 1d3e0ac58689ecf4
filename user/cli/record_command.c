/* `racewatch record`, of one target or of several. */
#include "cli/commands.h"
#include "cli/record_group.h"
#include "cli/record_tree.h"

static int record(const struct record_options *options)
{
    if (options->follows_children)
        return record_tree(options);
    if (record_options_choose_group(options))
        return record_group(options);
    return record_target(options, (struct record_company){.print_lock = -1}).status;
}

int command_record(int argc, char **argv)
{
    struct record_options options;
    struct error *error = record_options_parse(argc, argv, &options);
    int status = EXIT_NO_RACE;
    if (error)
        status = command_fail(EXIT_USAGE, error);
    else if (!options.help)
        status = record(&options);
    record_options_free(&options);
    return status;
}
