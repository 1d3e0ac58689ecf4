/* Finds where to stop a thread ahead of the lock that it holds at a store. See bpf/handover.h. */
#pragma once

#include "program/scanner.h"

/* The lock may be a caller's. NULL if none is known, or it may take no probe. */
struct site *lock_site_of(struct function_scanner *scanner, const struct store *store);
