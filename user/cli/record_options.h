/* The command line of `racewatch record`. */
#pragma once

#include <sys/types.h>

#include "analysis/suppressions.h"
#include "base/error.h"
#include "cli/shared_options.h"
#include "model/options.h"
#include "proc/container_info.h"
#include "program/coverage_file.h"

struct record_options {
    bool help; /* --help was given and printed: there is nothing more to do */
    pid_t pid;
    uint64_t start_ticks; /* 0 for any */
    pattern_vec cgroups, names, skipped;
    bool follows_children, leaves_children;
    char **command;      /* NULL when attaching */
    int64_t duration_ns; /* 0 for no limit */
    const char *output;
    const char *host; /* this and the next override what the target shows, unless NULL */
    struct container_info container_info;
    struct coverage_folder coverage; /* its path is NULL unless one was given */
    bool halt_on_race;
    struct fail_on fail_on;
    struct suppressions suppressions; /* `sampler` points to these two */
    race_vec known_races;
    struct sampler_options sampler;
};

/* An error here is bad usage. Free the options either way. */
struct error *record_options_parse(int argc, char **argv, struct record_options *options);
void record_options_free(struct record_options *options);

/* Whether --cgroup or --name chooses among all processes. */
bool record_options_choose_group(const struct record_options *options);
