/* Finds the functions that --focus names. */
#pragma once

#include "program/function_scan.h"

/* Appends them to `found`. Fails if a pattern, of --exclude too, matches nothing. */
struct error *focus_find(struct function_scanner *scanner, function_ref_vec *found);
