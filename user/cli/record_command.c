/* `racewatch record`, of one target or of several. */
#include "cli/commands.h"
#include "cli/record_group.h"

int command_record(int argc, char **argv)
{
    struct record_options options;
    struct error *error = record_options_parse(argc, argv, &options);
    int status = EXIT_NO_RACE;
    if (error)
        status = command_fail(EXIT_USAGE, error);
    else if (!options.help)
        status = record_options_choose_group(&options) ? record_group(&options)
                                                       : record_target(&options, -1).status;
    record_options_free(&options);
    return status;
}
