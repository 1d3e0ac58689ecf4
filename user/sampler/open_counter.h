/*
 * Whenever any process maps a file as code, the kernel goes through every probe in that file: 10 ms
 * for a full set. Nothing tells of a mapping, but the file is opened first, which inotify does
 * tell.
 */
#pragma once

#include "program/modules.h"

/* -1 on failure, which the other functions accept. */
int open_counter_create(void);
/* Does nothing if the module is watched already. */
void open_counter_watch(int open_counter, struct module *module);
/* Sets each module's `opens` to the number since the last call. */
void open_counter_count(int open_counter, const module_vec *modules);
