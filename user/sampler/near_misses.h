/* Tells the policy who came during each hold, or in the look after it. */
#pragma once

#include "policy/policy.h"
#include "probe/looks.h"
#include "program/function_scan.h"

void near_misses_report(struct looks *looks, struct function_scanner *scanner,
                        struct policy *policy);
