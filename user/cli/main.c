#include <stdio.h>

#include "base/util.h"
#include "base/version.h"
#include "cli/commands.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *purpose;
} commands[] = {
    {"record", command_record, "sample a process and report its data races as they are found"},
    {"report", command_report, "merge recordings, and print or export them"},
    {"check", command_check, "say whether this machine, and a process, can be sampled"},
    {"agent", command_agent, "sample a node's opted-in processes for weeks, and serve the results"},
};

static int print_help(void)
{
    puts("Usage: racewatch COMMAND [OPTION...]\n"
         "\n"
         "Finds data races in a running, unmodified process.\n"
         "\n"
         "Commands:");
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        printf("  %-8s %s\n", commands[i].name, commands[i].purpose);
    puts("\n"
         "Options:\n"
         "  -h, --help     show this help; `racewatch COMMAND --help` shows a command's\n"
         "  -V, --version  show the version\n"
         "\n"
         "Examples:\n"
         "  sudo racewatch check -p 1234\n"
         "  sudo racewatch record -p 1234 -d 30s\n"
         "  sudo racewatch record --halt-on-race -- ./server --port 8080\n"
         "  sudo racewatch report --format json -o races.json\n"
         "\n"
         "Exit status: 0 no confirmed race, 66 at least one, 1 failure, 2 bad usage.");
    return EXIT_NO_RACE;
}

static int run_command(int argc, char **argv)
{
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (strcmp(argv[0], commands[i].name) == 0)
            return commands[i].run(argc, argv);
    return command_fail(EXIT_USAGE, error_new("unknown %s '%s'; see `racewatch --help`",
                                              argv[0][0] == '-' ? "option" : "command", argv[0]));
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        return command_fail(EXIT_USAGE, error_new("no command given; see `racewatch --help`"));

    const char *word = argv[1];
    if (strcmp(word, "help") == 0 && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        return print_help();
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts("racewatch " RACEWATCH_VERSION);
        return EXIT_NO_RACE;
    }
    return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (status == EXIT_NO_RACE && (fflush(stdout) || ferror(stdout)))
        return command_fail(EXIT_FAILED, error_from_errno("cannot write to standard output"));
    return status;
}
