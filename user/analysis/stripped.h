/* What can be said of code that has no lines, and of data that has no name. */
#pragma once

#include "analysis/decoded_access.h"

/* Sets the access's global, and if its top frame has no line, its code and nearest symbol. */
void stripped_describe(const struct decoded_access *decoded, struct access *access);
