/* Which programs of a tree are sampled. */
#pragma once

#include <sys/types.h>

#include "model/options.h"

/* The path of a process's executable, for the caller to free; NULL if it has gone. */
char *program_of(pid_t pid);

/* A pattern with a slash is for the whole path, and any other for the file's name. */
bool program_matches(const char *pattern, const char *path);

/* Such a one can start threads, and mostly starts other programs, or forks. */
bool program_is_interpreter(const char *path);

/* With no `names`, all but build tools. A compiler that is the root is there to be sampled. */
bool program_is_chosen(const pattern_vec *names, const pattern_vec *skipped, const char *path,
                       bool is_root);
