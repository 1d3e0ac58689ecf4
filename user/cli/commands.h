/* The commands. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

#include "base/error.h"

enum {
    EXIT_NO_RACE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_RACE = 66,
    EXIT_INCONCLUSIVE = 67,
};

int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_check(int argc, char **argv);
int command_agent(int argc, char **argv);

/* Prints the error as one line, frees it, and returns `status`. */
int command_fail(int status, struct error *error);

/*
 * Explains a '?' or ':' from getopt_long(). Its option string must start with ':', and an option
 * that takes no value must be -h or have a code above UCHAR_MAX.
 */
struct error *command_bad_option(int code, char **argv);
