/* The agent's state in Prometheus's text format. docs/agent.md lists the metrics. */
#pragma once

#include <stdio.h>

#include "agent/kubernetes.h"
#include "agent/scheduler.h"

#define METRICS_MAX_RACES 200

struct metrics_source {
    const struct scheduler *scheduler;
    const struct kubernetes *kubernetes; /* or NULL */
    bool config_ok;
};

void metrics_write(FILE *out, const struct metrics_source *source);
