#include "agent/http.h"

#include <errno.h>
#include <netdb.h>
#include <unistd.h>

#include "agent/log.h"
#include "agent/routes.h"
#include "base/clock.h"
#include "base/util.h"

#define MOST_CONNECTIONS 32
#define MOST_CONNECTIONS_FROM_ONE 16
#define CONNECTION_MEMORY 16384 /* for the request, its parsed headers and the answer's */
#define REQUEST_PATIENCE (10 * SECOND)
#define ANSWER_PATIENCE (120 * SECOND)

/* libmicrohttpd's own timeout starts anew with every byte, so it would not end a trickle. */
struct deadline {
    struct MHD_Connection *connection;
    int64_t at_ns;
};

struct http {
    struct MHD_Daemon *daemon;
    const struct metrics_source *source;
    VEC(struct deadline) deadlines;
};

static struct deadline *deadline_of(struct http *http, const struct MHD_Connection *connection)
{
    vec_for_each (deadline, &http->deadlines) {
        if (deadline->connection == connection)
            return deadline;
    }
    return NULL;
}

static void track_connection(void *context, struct MHD_Connection *connection, void **unused,
                             enum MHD_ConnectionNotificationCode code)
{
    (void)unused;
    struct http *http = context;
    struct deadline *deadline = deadline_of(http, connection);
    if (code == MHD_CONNECTION_NOTIFY_STARTED)
        vec_push(&http->deadlines, (struct deadline){connection, clock_now() + REQUEST_PATIENCE});
    else if (deadline)
        vec_swap_remove(&http->deadlines, deadline - http->deadlines.items);
}

/* It answers as soon as the headers are in, so a body is never read. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, void **request)
{
    (void)version, (void)body, (void)body_size, (void)request;
    struct http *http = context;
    struct deadline *deadline = deadline_of(http, connection);
    unsigned status;
    struct MHD_Response *response =
        deadline ? routes_answer(http->source, connection, method, path, &status) : NULL;
    if (!response)
        return MHD_NO;
    if (status == MHD_HTTP_OK)
        deadline->at_ns = clock_now() + ANSWER_PATIENCE;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static void log_address(int fd)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof(address);
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(fd, (struct sockaddr *)&address, &size) ||
        getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV))
        return;
    log_line(address.ss_family == AF_INET6 ? "listening on http://[%s]:%s"
                                           : "listening on http://%s:%s",
             host, port);
}

/* Returns -1 and sets errno on failure. */
static int listen_at(const void *address, socklen_t size, bool is_dual_stack)
{
    int family = ((const struct sockaddr *)address)->sa_family;
    int fd = socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        (is_dual_stack && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int))) ||
        bind(fd, address, size) || listen(fd, SOMAXCONN)) {
        int failure = errno;
        close(fd);
        errno = failure;
        return -1;
    }
    return fd;
}

static struct error *open_socket(const struct listen_address *at, int *fd)
{
    *fd = listen_at(&at->address, at->size, at->is_any_protocol);
    if (*fd < 0 && errno == EAFNOSUPPORT && at->is_any_protocol) { /* a kernel without IPv6 */
        struct sockaddr_in any = {
            .sin_family = AF_INET,
            .sin_port = ((const struct sockaddr_in6 *)&at->address)->sin6_port,
        };
        *fd = listen_at(&any, sizeof(any), false);
    }
    return *fd < 0 ? error_from_errno("%s: cannot listen on %s", at->where, at->text) : NULL;
}

struct error *http_start(const struct listen_address *at, const struct metrics_source *source,
                         struct http **started)
{
    *started = NULL;
    if (!at->size)
        return NULL;
    int fd;
    TRY(open_socket(at, &fd));

    struct http *http = xcalloc(1, sizeof(*http));
    const struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, NULL},
        {MHD_OPTION_PER_IP_CONNECTION_LIMIT, MOST_CONNECTIONS_FROM_ONE, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)track_connection, http},
        {MHD_OPTION_END, 0, NULL},
    };
    http->source = source;
    http->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, http, MHD_OPTION_ARRAY,
                                    options, MHD_OPTION_END);
    if (!http->daemon) {
        close(fd);
        free(http);
        return error_new("%s: cannot serve HTTP on %s", at->where, at->text);
    }
    log_address(fd);
    *started = http;
    return NULL;
}

void http_stop(struct http *http)
{
    if (!http)
        return;
    MHD_stop_daemon(http->daemon);
    vec_free(&http->deadlines);
    free(http);
}

int64_t http_prepare(struct http *http, pollfd_vec *fds)
{
    int fd = MHD_get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    vec_push(fds, (struct pollfd){.fd = fd, .events = POLLIN});
    MHD_UNSIGNED_LONG_LONG wait_ms;
    if (MHD_get_timeout(http->daemon, &wait_ms) != MHD_YES)
        return SECOND;
    return (int64_t)MIN(wait_ms, 1000) * MILLISECOND;
}

void http_step(struct http *http, int64_t now_ns)
{
    vec_for_each (deadline, &http->deadlines) {
        if (now_ns < deadline->at_ns)
            continue;
        const union MHD_ConnectionInfo *info =
            MHD_get_connection_info(deadline->connection, MHD_CONNECTION_INFO_CONNECTION_FD);
        shutdown(info->connect_fd, SHUT_RDWR);
    }
    MHD_run(http->daemon);
}
