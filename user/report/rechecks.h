/* The results of --recheck, for people. */
#pragma once

#include <stdio.h>

#include "model/recheck.h"

/* Such as "still there". */
const char *recheck_result_words(enum recheck_result result);
/* Nothing if there are none. */
void rechecks_write(FILE *out, const recheck_vec *rechecks);
/* A warning, before sampling begins, if some have a side that was not found. */
void rechecks_write_absent(FILE *out, const recheck_vec *rechecks);
