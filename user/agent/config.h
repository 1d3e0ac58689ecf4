/* The configuration, as docs/agent.md describes it. */
#pragma once

#include "agent/rules.h"
#include "agent/settings.h"

#define CONFIG_DEFAULT_PATH "/etc/racewatch/agent.yaml"

struct http_config {
    struct listen_address listen;
    const char *token_file;
};

struct kubernetes_config {
    const char *label; /* "KEY=VALUE"; NULL if no rule asks for pods */
    const char *label_where;
    const char *node, *server, *token_file, *ca_file;
    int64_t grace_ns;
};

/* A `where` is the file and line of a setting, for what turns out to be wrong with it later. */
struct config {
    struct document *document; /* owns the strings */
    rule_vec rules;
    double budget, target_budget;
    int64_t turn_ns, max_pause_ns;
    path_vec suppressions, debug_dirs;
    const char *host; /* NULL leaves it to `racewatch record` */
    const char *state_dir, *state_dir_where;
    uint64_t max_size;
    struct http_config http;
    struct kubernetes_config kubernetes;
};

struct error *config_load(const char *path, struct config **loaded);
void config_free(struct config *config);
