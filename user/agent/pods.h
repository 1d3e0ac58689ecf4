/* The containers of this node's labelled pods, kept up to date from the API server's answers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/vec.h"

struct pod_container {
    char *id; /* the runtime's, without "containerd://" or the like */
    char *name, *pod, *pod_namespace, *pod_uid;
};

struct pods {
    const char *node, *label; /* the server was asked for these; they are checked all the same */
    char *version;            /* the latest that was seen; NULL before the first list */
    bool can_watch;           /* from `version` on; if not, a list is needed */
    VEC(struct pod_container) containers;
};

/* A PodList replaces all that is known. */
struct error *pods_read_list(struct pods *pods, const char *json, size_t size);
/* One line of a watch. */
struct error *pods_read_event(struct pods *pods, const char *json, size_t size);
/* The version stays. */
void pods_forget(struct pods *pods);
void pods_free(struct pods *pods);

/* NULL if there is none. It lasts until `pods` changes. */
const struct pod_container *pods_find(const struct pods *pods, const char *container_id);
