#include "agent/config.h"

#include "base/clock.h"
#include "base/util.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"
#define DEFAULT_LISTEN "127.0.0.1:9466"

static struct error *read_turn(const struct value *value, void *ns)
{
    return read_duration(value, ns, SECOND, 600 * SECOND, "1s to 10m");
}

static struct error *read_max_pause(const struct value *value, void *ns)
{
    return read_duration(value, ns, 100 * MICROSECOND, 10 * SECOND, "100us to 10s");
}

static struct error *read_grace(const struct value *value, void *ns)
{
    return read_duration(value, ns, SECOND, 86400 * SECOND, "1s to 1d");
}

static struct error *read_state_dir(const struct value *value, void *whole)
{
    struct config *config = whole;
    config->state_dir_where = value->where;
    return read_path(value, &config->state_dir);
}

static struct error *read_http(const struct value *value, void *http)
{
    static const struct key keys[] = {
        {"listen", read_listen, offsetof(struct http_config, listen)},
        {"token_file", read_token_file, offsetof(struct http_config, token_file)},
        {0},
    };
    return value_mapping(value, keys, http);
}

static struct error *read_kubernetes(const struct value *value, void *kubernetes)
{
    static const struct key keys[] = {
        {"node", read_name, offsetof(struct kubernetes_config, node)},
        {"server", read_server, offsetof(struct kubernetes_config, server)},
        {"token_file", read_token_file, offsetof(struct kubernetes_config, token_file)},
        {"ca_file", read_path, offsetof(struct kubernetes_config, ca_file)},
        {"grace", read_grace, offsetof(struct kubernetes_config, grace_ns)},
        {0},
    };
    return value_mapping(value, keys, kubernetes);
}

static struct error *add_rule(const struct value *value, void *whole)
{
    static const struct key keys[] = {
        {"executable", read_path, offsetof(struct rule, executable)},
        {"cgroup", read_path, offsetof(struct rule, cgroup)},
        {"unit", read_unit, offsetof(struct rule, unit)},
        {"pod_label", read_label, offsetof(struct rule, pod_label)},
        {0},
    };

    struct config *config = whole;
    struct kubernetes_config *kubernetes = &config->kubernetes;
    struct rule rule = {0};
    TRY(value_mapping(value, keys, &rule));
    if (!rule.executable && !rule.cgroup && !rule.unit && !rule.pod_label)
        return error_new("%s: the rule is empty; give executable, cgroup, unit or pod_label",
                         value->where);
    if (rule.pod_label && kubernetes->label && strcmp(rule.pod_label, kubernetes->label) != 0)
        return error_new("%s: an earlier rule has the label %s; use one label in all rules",
                         value->where, kubernetes->label);
    if (rule.pod_label) {
        kubernetes->label = rule.pod_label;
        kubernetes->label_where = value->where;
    }
    vec_push(&config->rules, rule);
    return NULL;
}

static struct error *read_targets(const struct value *value, void *config)
{
    return value_list(value, add_rule, config);
}

static const char *from_environment(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

static struct error *complete_kubernetes(struct config *config)
{
    struct kubernetes_config *kubernetes = &config->kubernetes;
    const char *host = from_environment("KUBERNETES_SERVICE_HOST");
    const char *port = from_environment("KUBERNETES_SERVICE_PORT") ?: "443";
    if (!kubernetes->server && host)
        kubernetes->server = document_keep(
            config->document, strchr(host, ':') ? xasprintf("https://[%s]:%s", host, port)
                                                : xasprintf("https://%s:%s", host, port));
    if (kubernetes->label && !kubernetes->node)
        return error_new("%s: pod_label needs this node's name; set NODE_NAME or kubernetes.node",
                         kubernetes->label_where);
    if (kubernetes->label && !kubernetes->server)
        return error_new("%s: pod_label needs an API server; run in a pod or set kubernetes.server",
                         kubernetes->label_where);
    return NULL;
}

static struct error *read_config(const char *path, struct config *config)
{
    static const struct key keys[] = {
        {"targets", read_targets, 0},
        {"budget", read_share, offsetof(struct config, budget)},
        {"target_budget", read_share, offsetof(struct config, target_budget)},
        {"turn", read_turn, offsetof(struct config, turn_ns)},
        {"max_pause", read_max_pause, offsetof(struct config, max_pause_ns)},
        {"suppressions", read_paths, offsetof(struct config, suppressions)},
        {"debug_dirs", read_paths, offsetof(struct config, debug_dirs)},
        {"host", read_name, offsetof(struct config, host)},
        {"state_dir", read_state_dir, 0},
        {"max_size", read_size, offsetof(struct config, max_size)},
        {"http", read_http, offsetof(struct config, http)},
        {"kubernetes", read_kubernetes, offsetof(struct config, kubernetes)},
        {0},
    };

    struct value root;
    TRY(document_load(path, &config->document, &root));
    config->state_dir_where = config->http.listen.where =
        document_keep(config->document, xstrdup(path));
    TRY(value_mapping(&root, keys, config));
    return complete_kubernetes(config);
}

struct error *config_load(const char *path, struct config **loaded)
{
    struct config *config = xcalloc(1, sizeof(*config));
    *config = (struct config){
        .budget = 0.05,
        .target_budget = 0.02,
        .turn_ns = 30 * SECOND,
        .max_pause_ns = MILLISECOND,
        .host = from_environment("NODE_NAME"),
        .state_dir = "/var/lib/racewatch",
        .max_size = 32 * MIB,
        .http.listen.text = DEFAULT_LISTEN,
        .kubernetes.node = from_environment("NODE_NAME"),
        .kubernetes.token_file = SERVICE_ACCOUNT "/token",
        .kubernetes.ca_file = SERVICE_ACCOUNT "/ca.crt",
        .kubernetes.grace_ns = 120 * SECOND,
    };
    parse_address(DEFAULT_LISTEN, &config->http.listen);

    struct error *error = read_config(path, config);
    if (error)
        config_free(config);
    else
        *loaded = config;
    return error;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    document_free(config->document);
    vec_free(&config->rules);
    vec_free(&config->suppressions);
    vec_free(&config->debug_dirs);
    free(config);
}
