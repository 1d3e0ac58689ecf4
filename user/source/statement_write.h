/* Judges a write by its statement. */
#pragma once

#include "source/reading.h"

struct statement_finding judge_write(const struct reading *reading);
