/* Judges a read by its statement. */
#pragma once

#include "source/reading.h"

struct statement_finding judge_read(const struct reading *reading);
