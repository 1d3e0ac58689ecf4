#include <unistd.h>

#include "base/memory.h"
#include "base/sibling.h"
#include "cli/commands.h"

int command_agent(int argc, char **argv)
{
    (void)argc;
    AUTO_FREE char *program = NULL;
    struct error *error = sibling_find("racewatch-agent", "../libexec/racewatch", &program);
    if (error)
        return command_fail(EXIT_FAILED, error);
    argv[0] = program;
    execv(program, argv);
    return command_fail(EXIT_FAILED, error_from_errno("cannot run %s", program));
}
