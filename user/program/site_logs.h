/* Notes what became of a module's code, for `report --explain`. */
#pragma once

#include "model/site_log.h"
#include "program/modules.h"

/* Call while its sites still have their histories. */
void site_logs_add(site_log_vec *logs, const struct module *module);
