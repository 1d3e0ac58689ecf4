/* The HTTP server and its limits. It runs in the agent's loop, so it needs no locks. */
#pragma once

#include "agent/metrics.h"

struct http;

/* `*started` is NULL if the address is "off". `source` must last. */
struct error *http_start(const struct listen_address *at, const struct metrics_source *source,
                         struct http **started);
void http_stop(struct http *http);

/* Adds what to poll, and returns how long the next step can wait. */
int64_t http_prepare(struct http *http, pollfd_vec *fds);
void http_step(struct http *http, int64_t now_ns);
