/* The options that `record` and `report` have in common. */
#pragma once

#include "base/error.h"
#include "model/options.h"
#include "model/race.h"

struct error *parse_verdict(const char *option, const char *text, enum verdict *verdict);
/* --fail-on: the weakest verdict that sets the exit status. */
struct error *parse_fail_on(const char *text, enum verdict *weakest);
bool has_race(const race_vec *races, enum verdict weakest);

/* --debug-dir. The path is kept, not copied. */
struct error *add_debug_folder(pattern_vec *folders, const char *path);
struct error *add_source_folder(pattern_vec *folders, const char *path);
