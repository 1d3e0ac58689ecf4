/* Lists and watches this node's labelled pods, without ever blocking. */
#pragma once

#include <poll.h>

#include "agent/config.h"

struct kubernetes;

typedef VEC(struct pollfd) pollfd_vec;

/*
 * Starts, changes or ends the client in `*client`, which is NULL while no rule asks for pods.
 * `config` must last until the next call.
 */
void kubernetes_configure(struct kubernetes **client, const struct kubernetes_config *config);
void kubernetes_free(struct kubernetes *client);

/* Adds what to poll, and returns how long the next step can wait. */
int64_t kubernetes_prepare(struct kubernetes *client, pollfd_vec *fds);
void kubernetes_step(struct kubernetes *client, int64_t now_ns);

bool kubernetes_is_connected(const struct kubernetes *client);
/* Empty once the API server has been away for longer than the grace. */
const struct pods *kubernetes_pods(const struct kubernetes *client);
