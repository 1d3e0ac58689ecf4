/* The layout of the runtime's own structs, from the type descriptors that reflection uses. */
#pragma once

#include "symbols/go/go_module.h"

bool go_reflect_layout(const struct go_module *module, struct go_layout *layout);
