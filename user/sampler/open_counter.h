/*
 * Whenever any process maps a file as code, the kernel goes through every probe in that file: 10 ms
 * for a full set. Nothing tells of a mapping, but the file is opened first, which inotify does
 * tell.
 */
#pragma once

#include "program/modules.h"

/* -1 on failure, which the other functions accept. */
int openers_create(void);
/* Does nothing if the module is watched already. */
void openers_watch(int openers, struct module *module);
/* Sets each module's `opens` to the number since the last call. */
void openers_count(int openers, const module_vec *modules);
