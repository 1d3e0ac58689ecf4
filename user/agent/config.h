/* The configuration, as docs/agent.md describes it. */
#pragma once

#include <sys/socket.h>

#include "agent/rules.h"

#define CONFIG_DEFAULT_PATH "/etc/racewatch/agent.yaml"

typedef VEC(const char *) path_vec;

struct listen_address {
    const char *text, *where;
    struct sockaddr_storage address;
    socklen_t size;       /* 0 for none */
    bool is_any_protocol; /* `address` is [::], and stands for IPv4's addresses too */
};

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
