/* A run as JSON, for programs. docs/reports.md describes every key. */
#pragma once

#include <stdio.h>

#include "model/run.h"

void json_write_run(FILE *out, const struct run *run);
