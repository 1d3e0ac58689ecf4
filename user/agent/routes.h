/* What the HTTP server answers. Nothing here changes anything. */
#pragma once

#include <microhttpd.h>

#include "agent/metrics.h"

/* NULL if libmicrohttpd is out of memory. */
struct MHD_Response *routes_answer(const struct metrics_source *source,
                                   struct MHD_Connection *connection, const char *method,
                                   const char *path, unsigned *status);
