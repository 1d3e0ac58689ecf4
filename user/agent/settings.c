#include "agent/settings.h"

#include <netdb.h>
#include <unistd.h>

#include "agent/files.h"
#include "base/quantity.h"
#include "base/util.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_."
#define LONGEST_NAME 253

struct error *read_name(const struct value *value, void *field)
{
    const char **name = field;
    TRY(value_text(value, name));
    if (strlen(*name) > LONGEST_NAME)
        return error_new("%s: give at most %d bytes", value->where, LONGEST_NAME);
    return NULL;
}

struct error *read_path(const struct value *value, void *field)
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

struct error *read_paths(const struct value *value, void *paths)
{
    return value_list(value, add_readable_path, paths);
}

struct error *read_token_file(const struct value *value, void *field)
{
    TRY(read_path(value, field));
    AUTO_FREE char *token = NULL;
    struct error *cause = file_read_token(*(const char **)field, &token);
    struct error *error = cause ? error_new("%s: %s", value->where, error_text(cause)) : NULL;
    error_free(cause);
    return error;
}

struct error *read_share(const struct value *value, void *share)
{
    const char *text;
    TRY(value_text(value, &text));
    return parse_percentage(value->where, text, share);
}

struct error *read_duration(const struct value *value, int64_t *ns, int64_t least, int64_t most,
                            const char *range)
{
    const char *text;
    TRY(value_text(value, &text));
    TRY(parse_duration(value->where, text, BARE_NUMBER_REFUSED, ns));
    if (*ns < least || *ns > most)
        return error_new("%s: '%s' is out of range; give %s", value->where, text, range);
    return NULL;
}

struct error *read_size(const struct value *value, void *size)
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

/* Numbers only: a name could mean an address that the operator never saw. */
bool parse_address(const char *text, struct listen_address *listen)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *host = copy, *port = strrchr(copy, ':');
    if (!port)
        return false;
    *port++ = '\0';
    if (!*port || port[strspn(port, DIGITS)] || strtoul(port, NULL, 10) > UINT16_MAX)
        return false;
    listen->is_any_protocol = !*host;
    bool is_v6 = starts_with(host, "[") && ends_with(host, "]");
    if (is_v6) {
        host[strlen(host) - 1] = '\0';
        host++;
    }

    struct addrinfo *found, hints = {
                                .ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                .ai_family = is_v6 || listen->is_any_protocol ? AF_INET6 : AF_INET,
                            };
    if (getaddrinfo(listen->is_any_protocol ? "::" : host, port, &hints, &found))
        return false;
    memcpy(&listen->address, found->ai_addr, found->ai_addrlen);
    listen->size = found->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

struct error *read_listen(const struct value *value, void *field)
{
    struct listen_address *listen = field;
    *listen = (struct listen_address){.where = value->where};
    TRY(value_text(value, &listen->text));
    if (strcmp(listen->text, "off") == 0 || parse_address(listen->text, listen))
        return NULL;
    return error_new("%s: '%s' is not an address in numbers with a port; give one such as "
                     "127.0.0.1:9466, \"[::1]:9466\" or, for every address, \":9466\"; or off",
                     value->where, listen->text);
}

struct error *read_server(const struct value *value, void *field)
{
    const char **url = field;
    TRY(value_text(value, url));
    if (!starts_with(*url, "https://"))
        return error_new("%s: '%s' would expose the token; give an https:// URL", value->where,
                         *url);
    return NULL;
}

struct error *read_unit(const struct value *value, void *field)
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
struct error *read_label(const struct value *value, void *field)
{
    const char **label = field;
    TRY(value_text(value, label));
    const char *equals = *label + strspn(*label, NAME_CHARACTERS "/");
    if (equals == *label || *equals != '=' || equals[1 + strspn(equals + 1, NAME_CHARACTERS)])
        return error_new("%s: '%s' is not KEY=VALUE, such as racewatch/enabled=true", value->where,
                         *label);
    return NULL;
}
