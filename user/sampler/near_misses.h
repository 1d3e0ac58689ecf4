/* Tells the policy who came during each hold, or in the look after it. */
#pragma once

#include "analysis/findings.h"
#include "probe/looks.h"

void near_misses_report(struct looks *looks, struct findings *findings);
