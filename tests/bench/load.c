/*
 * load http|http/1.0|memcached PORT [REST_US]: keeps one request in flight on each of a few
 * loopback connections, until its input ends. A server that is stopped merely makes it wait. With
 * http/1.0, each request has a connection of its own.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

#include "bench/tally.h"

#define CONNECTIONS 16

/* Each connection has a letter of its own in place of #. */
static const struct protocol {
    const char *name, *request, *end_of_reply;
    bool reconnects;
} protocols[] = {
    {"http", "GET /quote?item=tea HTTP/1.1\r\nHost: localhost\r\n\r\n", "ok", false},
    {"http/1.0", "GET /quote?item=tea HTTP/1.0\r\n\r\n", "ok", true},
    {"memcached", "set key# 0 60 5 noreply\r\nvalue\r\nget key#\r\n", "END\r\n", false},
};

static const struct protocol *protocol;
static int64_t rest_ns; /* after each reply, for a light load */

struct connection {
    int fd;
    int64_t sent_ns;
    char request[128];
};

static void send_request(struct connection *connection)
{
    connection->sent_ns = clock_now();
    require(write(connection->fd, connection->request, strlen(connection->request)) > 0,
            "the server has gone");
}

static void open_connection(struct connection *connection, uint16_t port, int epoll)
{
    struct sockaddr_in server = {.sin_family = AF_INET, .sin_port = htons(port)};
    server.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    connection->fd = socket(AF_INET, SOCK_STREAM, 0);
    require(connect(connection->fd, (void *)&server, sizeof(server)) == 0, "cannot connect");
    setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    epoll_ctl(epoll, EPOLL_CTL_ADD, connection->fd, &(struct epoll_event){EPOLLIN, {connection}});
}

static void *run_load(void *argument)
{
    uint16_t port = (uintptr_t)argument;
    static struct connection connections[CONNECTIONS];
    int epoll = epoll_create1(0);
    for (int i = 0; i < CONNECTIONS; i++) {
        struct connection *connection = &connections[i];
        open_connection(connection, port, epoll);
        snprintf(connection->request, sizeof(connection->request), "%s", protocol->request);
        for (char *mark = connection->request; (mark = strchr(mark, '#'));)
            *mark = (char)('a' + i);
        send_request(connection);
    }
    for (;;) {
        struct epoll_event events[CONNECTIONS];
        for (int count = epoll_wait(epoll, events, CONNECTIONS, -1), i = 0; i < count; i++) {
            struct connection *connection = events[i].data.ptr;
            char reply[4096];
            ssize_t size = read(connection->fd, reply, sizeof(reply) - 1);
            require(size > 0, "the server has gone");
            reply[size] = '\0';
            if (!ends_with(reply, protocol->end_of_reply))
                continue;
            tally_operation(&tallies[0], connection->sent_ns);
            if (rest_ns)
                clock_sleep(rest_ns);
            if (protocol->reconnects) {
                close(connection->fd);
                open_connection(connection, port, epoll);
            }
            send_request(connection);
        }
    }
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; argc >= 3 && i < ARRAY_SIZE(protocols); i++)
        protocol = strcmp(argv[1], protocols[i].name) == 0 ? &protocols[i] : protocol;
    if (!protocol)
        errx(2, "usage: load http|http/1.0|memcached PORT [REST_US]");
    rest_ns = argc > 3 ? strtol(argv[3], NULL, 10) * MICROSECOND : 0;
    spawn(run_load, strtoul(argv[2], NULL, 10));
    tally_serve();
    _exit(0);
}
