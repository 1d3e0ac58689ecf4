#include "agent/config.h"

#include <netdb.h>
#include <unistd.h>

#include "agent/document.h"
#include "agent/files.h"
#include "base/clock.h"
#include "base/quantity.h"
#include "base/util.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"
#define DEFAULT_LISTEN "127.0.0.1:9466"
#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."
#define LONGEST_NAME 253
#define MIB (UINT64_C(1) << 20)

static struct error *read_name(const struct value *value, void *field)
{
    const char **name = field;
    TRY(value_text(value, name));
    if (strlen(*name) > LONGEST_NAME)
        return error_new("%s: give at most %d bytes", value->where, LONGEST_NAME);
    return NULL;
}

static struct error *read_path(const struct value *value, void *field)
{
    const char **path = field;
    TRY(value_text(value, path));
    if (**path != '/')
        return error_new("%s: '%s' is not an absolute path; start it with /", value->where, *path);
    return NULL;
}

static struct error *add_readable_path(const struct value *value, void *paths)
{
    const char *path;
    TRY(read_path(value, &path));
    if (access(path, R_OK))
        return error_from_errno("%s: cannot read %s", value->where, path);
    vec_push((path_vec *)paths, path);
    return NULL;
}

static struct error *read_paths(const struct value *value, void *paths)
{
    return value_list(value, add_readable_path, paths);
}

static struct error *read_token_file(const struct value *value, void *field)
{
    TRY(read_path(value, field));
    AUTO_FREE char *token = NULL;
    struct error *cause = file_read_token(*(const char **)field, &token);
    struct error *error = cause ? error_new("%s: %s", value->where, error_text(cause)) : NULL;
    error_free(cause);
    return error;
}

static struct error *read_share(const struct value *value, void *share)
{
    const char *text;
    TRY(value_text(value, &text));
    return parse_percentage(value->where, text, share);
}

static struct error *read_duration(const struct value *value, int64_t *ns, int64_t least,
                                   int64_t most, const char *range)
{
    const char *text;
    TRY(value_text(value, &text));
    TRY(parse_duration(value->where, text, BARE_NUMBER_REFUSED, ns));
    if (*ns < least || *ns > most)
        return error_new("%s: '%s' is out of range; give %s", value->where, text, range);
    return NULL;
}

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

static struct error *read_size(const struct value *value, void *size)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {
        {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"Ki", 0x1p10}, {"Mi", 0x1p20},
        {"Gi", 0x1p30},  {"kB", 1e3},     {"MB", 1e6},     {"GB", 1e9},
    };

    const char *text;
    TRY(value_text(value, &text));
    char *unit;
    double number = strtod(text, &unit);
    bool is_plain = unit == text + strspn(text, DIGITS ".");
    for (size_t i = 0; is_plain && i < ARRAY_SIZE(units); i++) {
        double bytes = number * units[i].bytes;
        if (strcasecmp(unit + strspn(unit, " "), units[i].name) == 0 && bytes >= MIB &&
            bytes <= 1024 * MIB) {
            *(uint64_t *)size = (uint64_t)bytes;
            return NULL;
        }
    }
    return error_new("%s: '%s' is not a size from 1MiB to 1GiB", value->where, text);
}

static struct error *read_state_dir(const struct value *value, void *whole)
{
    struct config *config = whole;
    config->state_dir_where = value->where;
    return read_path(value, &config->state_dir);
}

/* Numbers only: a name could mean an address that the operator never saw. */
static bool parse_address(const char *text, struct listen_address *listen)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *host = copy, *port = strrchr(copy, ':');
    if (!port)
        return false;
    *port++ = '\0';
    if (!*port || port[strspn(port, DIGITS)] || strtoul(port, NULL, 10) > UINT16_MAX)
        return false;
    bool is_v6 = starts_with(host, "[") && ends_with(host, "]");
    if (is_v6) {
        host[strlen(host) - 1] = '\0';
        host++;
    }

    struct addrinfo *found, hints = {
                                .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                .ai_family = is_v6 ? AF_INET6 : AF_INET,
                            };
    if (getaddrinfo(host, port, &hints, &found))
        return false;
    memcpy(&listen->address, found->ai_addr, found->ai_addrlen);
    listen->size = found->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

static struct error *read_listen(const struct value *value, void *field)
{
    struct listen_address *listen = field;
    *listen = (struct listen_address){.where = value->where};
    TRY(value_text(value, &listen->text));
    if (strcmp(listen->text, "off") == 0 || parse_address(listen->text, listen))
        return NULL;
    return error_new("%s: '%s' is not an address in numbers with a port; give one such as "
                     "127.0.0.1:9466 or \"[::]:9466\", or off",
                     value->where, listen->text);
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

static struct error *read_server(const struct value *value, void *field)
{
    const char **url = field;
    TRY(value_text(value, url));
    if (!starts_with(*url, "https://"))
        return error_new("%s: '%s' would expose the token; give an https:// URL", value->where,
                         *url);
    return NULL;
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

static struct error *read_unit(const struct value *value, void *field)
{
    const char **unit = field;
    TRY(value_text(value, unit));
    if (strchr(*unit, '/'))
        return error_new("%s: '%s' is a path; give a name such as caddy.service, or use `cgroup`",
                         value->where, *unit);
    if (!ends_with(*unit, ".service") && !ends_with(*unit, ".scope") && !ends_with(*unit, ".slice"))
        *unit = document_keep(value->document, xasprintf("%s.service", *unit));
    return NULL;
}

/* Not any selector: one such as "!canary" would choose pods that nobody opted in. */
static struct error *read_label(const struct value *value, void *field)
{
    const char **label = field;
    TRY(value_text(value, label));
    const char *equals = *label + strspn(*label, NAME_CHARACTERS "/");
    if (equals == *label || *equals != '=' || equals[1 + strspn(equals + 1, NAME_CHARACTERS)])
        return error_new("%s: '%s' is not KEY=VALUE, such as racewatch/enabled=true", value->where,
                         *label);
    return NULL;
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
