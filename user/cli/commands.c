#include "cli/commands.h"

#include <getopt.h>
#include <limits.h>

#include "base/escape.h"
#include "base/util.h"

int command_fail(int status, struct error *error)
{
    escape_print_line(stderr, "racewatch: %s", error_text(error));
    error_free(error);
    return status;
}

struct error *command_bad_option(int code, char **argv)
{
    const char *command = argv[0], *given = argv[optind - 1];
    if (code == ':')
        return error_new("%s needs a value; see `racewatch %s --help`", given, command);
    /* optind stays on a group such as -xy until its last letter, so `given` may be another word. */
    if (optopt && optopt <= UCHAR_MAX && optopt != 'h')
        return error_new("unknown option -%c; see `racewatch %s --help`", optopt, command);
    if (optopt)
        return error_new("%.*s takes no value; see `racewatch %s --help`", (int)strcspn(given, "="),
                         given, command);
    return error_new("unknown option %s; see `racewatch %s --help`", given, command);
}
