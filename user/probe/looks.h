/* What the watchpoint of each uprobe hold saw, on its way from the armers to the main loop. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "abi.h"

#define MOST_WAITING_LOOKS 256

struct look {
    uint64_t site_ip;
    int64_t armed_ns, released_ns; /* in either order */
    uint32_t touch_count;
    struct rw_touch touches[RW_LOOK_TOUCHES];
};

struct looks {
    pthread_mutex_t mutex;
    unsigned added, taken;
    struct look waiting[MOST_WAITING_LOOKS];
};

void looks_init(struct looks *looks);
/* Drops it if there is no room: it would only have steered the budget. */
void looks_add(struct looks *looks, const struct look *look);
/* The oldest. False if there is none. */
bool looks_take(struct looks *looks, struct look *look);
