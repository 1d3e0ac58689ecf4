/* What kind of race an overlap looks like. This orders reports, and never affects a verdict. */
#pragma once

#include "model/evidence.h"

enum race_kind triage(const struct evidence *holder, const struct evidence *partner);
