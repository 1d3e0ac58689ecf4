/* Which of the kernel's ways to place uprobes is used. */
#pragma once

#include "base/error.h"

enum uprobe_method {
    UPROBES_NONE,
    UPROBES_MULTI,   /* probe/uprobe/uprobe_link.h */
    UPROBES_TRACEFS, /* probe/uprobe/uprobe_events.h */
};

/* The best that works here, or the one that RACEWATCH_UPROBES names. It never changes. */
enum uprobe_method uprobe_method(void);
/* Fails if RACEWATCH_UPROBES names no method, or one that does not work here. */
struct error *uprobe_method_check(void);
