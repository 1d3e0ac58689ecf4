/* How a uprobe finds its site when the kernel gives a whole batch one cookie. */
#pragma once

#include <linux/types.h>

/* In a cookie: the rest of it names the batch's first site, and the address tells which it is. */
#define RW_COOKIE_OF_BATCH (1ULL << 32)

/* Such batches that can exist at once. The kernel takes up to 60 ms to end each, one at a time. */
#define RW_EVENT_BATCHES 16

struct rw_site_key {
    __u64 cookie, address;
};
