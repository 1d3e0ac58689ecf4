/* The agent's loop: one thread, which waits for nothing but its poll and the disk. */
#pragma once

#include "base/error.h"

/* Until SIGTERM or SIGINT. Only starting can fail. */
struct error *agent_run(const char *config_path);
