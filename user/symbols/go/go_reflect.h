/* The layout of the runtime's own structs, from the type descriptors that reflection uses. */
#pragma once

#include "symbols/go/go_module.h"

/* Offsets in the runtime's `g` and `m`, from their reflection data. */
struct go_layout {
    uint32_t g_m, g_status, g_goid, g_gopc, g_preempt_stop;
    uint32_t m_curg;
};

bool go_reflect_layout(const struct go_module *module, struct go_layout *layout);
