/* Between a site and the record that the BPF programs keep of it while it is probed. */
#pragma once

#include "analysis/sharing.h"
#include "policy/orders.h"

/* With no permit. */
void site_record_init(struct rw_site *record, const struct site *site);
void site_record_permit(struct rw_site *record, const struct permit *permit);
/* Takes the record's counts, and notes where it has written. */
struct site_report site_record_take(struct rw_site *record, struct site *site,
                                    struct sharing *sharing);
