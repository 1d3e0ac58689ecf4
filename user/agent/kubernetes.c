#include "agent/kubernetes.h"

#include <curl/curl.h>
#include <jansson.h>

#include "agent/files.h"
#include "agent/log.h"
#include "base/clock.h"
#include "base/util.h"

/* The server ends each watch, so that one that outlasts its time is known to be dead. */
#define WATCH_SECONDS 60L
#define PATIENCE_SECONDS 15L
#define LONGEST_BACKOFF (16 * SECOND)
#define LONGEST_RETRY_AFTER_SECONDS 600
#define ANSWER_MAX_SIZE (64 << 20)
#define HTTP_OK 200
#define HTTP_GONE 410
#define HTTP_GATEWAY_TIMEOUT 504

struct request {
    CURL *curl; /* NULL between requests */
    bool is_watch;
    char *unread;
    size_t unread_size;
    struct error *error;
    char curl_error[CURL_ERROR_SIZE];
};

struct kubernetes {
    const struct kubernetes_config *config;
    CURLM *multi;
    struct request request;
    struct pods pods;
    bool connected;
    bool version_is_unknown; /* to the server: too old, or too new since etcd was restored */
    int64_t current_ns;      /* when `pods` was last known to be so */
    int64_t next_request_ns, backoff_ns;
    uint64_t random;
    char *complaint; /* the last one logged */
};

static long status_of(const struct request *request)
{
    long status = 0;
    curl_easy_getinfo(request->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static struct error *read_events(struct request *request, struct pods *pods)
{
    for (char *end; (end = memchr(request->unread, '\n', request->unread_size));) {
        size_t size = end + 1 - request->unread;
        TRY(pods_read_event(pods, request->unread, size));
        request->unread_size -= size;
        memmove(request->unread, end + 1, request->unread_size);
    }
    return NULL;
}

static size_t receive(char *bytes, size_t one, size_t size, void *context)
{
    (void)one;
    struct kubernetes *client = context;
    struct request *request = &client->request;
    if (request->unread_size + size > ANSWER_MAX_SIZE) {
        request->error = error_new("the answer has more than %d MiB", ANSWER_MAX_SIZE >> 20);
        return 0;
    }
    request->unread = xreallocarray(request->unread, request->unread_size + size + 1, 1);
    memcpy(request->unread + request->unread_size, bytes, size);
    request->unread_size += size;
    if (request->is_watch && status_of(request) == HTTP_OK && memchr(bytes, '\n', size))
        request->error = read_events(request, &client->pods);
    return request->error ? 0 : size;
}

static void add_query(CURLU *url, const char *key, const char *value)
{
    AUTO_FREE char *pair = xasprintf("%s=%s", key, value);
    curl_url_set(url, CURLUPART_QUERY, pair, CURLU_APPENDQUERY | CURLU_URLENCODE);
}

/*
 * A list is no older than the version that it names, so a server that lags cannot bring back a
 * label that has gone. Any version, even 0, lets the server answer from its cache. Without one,
 * etcd may have to scan every pod.
 */
static const char *version_to_ask_for(const struct kubernetes *client)
{
    return client->version_is_unknown ? "" : client->pods.version ?: "0";
}

static struct error *set_url(const struct kubernetes *client, CURL *curl)
{
    const struct kubernetes_config *config = client->config;
    AUTO_FREE char *base =
        xasprintf("%s%sapi/v1/pods", config->server, ends_with(config->server, "/") ? "" : "/");
    AUTO_FREE char *on_node = xasprintf("spec.nodeName=%s", config->node);
    AUTO_FREE char *seconds = xasprintf("%ld", WATCH_SECONDS);

    CURLU *url = curl_url();
    curl_url_set(url, CURLUPART_URL, base, 0);
    add_query(url, "labelSelector", config->label);
    add_query(url, "fieldSelector", on_node);
    add_query(url, "resourceVersion", version_to_ask_for(client));
    if (client->request.is_watch) {
        add_query(url, "watch", "true");
        add_query(url, "allowWatchBookmarks", "true");
        add_query(url, "timeoutSeconds", seconds);
    }
    char *text = NULL;
    bool is_valid = curl_url_get(url, CURLUPART_URL, &text, 0) == CURLUE_OK;
    curl_easy_setopt(curl, CURLOPT_URL, text);
    curl_free(text);
    curl_url_cleanup(url);
    return is_valid ? NULL : error_new("that is not a URL");
}

static struct error *begin_request(struct kubernetes *client)
{
    AUTO_FREE char *token = NULL;
    TRY(file_read_token(client->config->token_file, &token));
    struct request *request = &client->request;
    CURL *curl = request->curl = curl_easy_init();
    if (!curl || !client->multi)
        return error_new("libcurl cannot start");
    request->is_watch = client->pods.can_watch;
    TRY(set_url(client, curl));

    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token);
    curl_easy_setopt(curl, CURLOPT_CAINFO, client->config->ca_file);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "racewatch-agent");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* With one request at a time, HTTP/2 would only keep a dead connection in use. */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT,
                     PATIENCE_SECONDS + (request->is_watch ? WATCH_SECONDS : 0));
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, request->curl_error);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
    return curl_multi_add_handle(client->multi, curl) ? error_new("libcurl cannot start") : NULL;
}

static void drop_request(struct kubernetes *client)
{
    struct request *request = &client->request;
    if (request->curl)
        curl_multi_remove_handle(client->multi, request->curl);
    curl_easy_cleanup(request->curl);
    free(request->unread);
    error_free(request->error);
    *request = (struct request){0};
}

static struct error *conclude(struct kubernetes *client, CURLcode result, int64_t now_ns)
{
    const struct request *request = &client->request;
    if (request->error)
        return error_new("%s", error_text(request->error));
    if (result != CURLE_OK)
        return error_new("%s",
                         *request->curl_error ? request->curl_error : curl_easy_strerror(result));
    long status = status_of(request);
    if (!request->is_watch && (status == HTTP_GONE || status == HTTP_GATEWAY_TIMEOUT))
        client->version_is_unknown = true;
    if (status != HTTP_OK) {
        json_auto_t *answer = json_loadb(request->unread, request->unread_size, 0, NULL);
        return error_new("status %ld: %.500s", status,
                         json_string_value(json_object_get(answer, "message")) ?: "no reason");
    }
    if (request->is_watch) {
        client->backoff_ns = 0;
        return NULL;
    }
    TRY(pods_read_list(&client->pods, request->unread, request->unread_size));
    client->version_is_unknown = false;
    client->current_ns = client->next_request_ns = now_ns;
    return NULL;
}

static int64_t retry_after_ns(const struct request *request)
{
    curl_off_t seconds = 0;
    if (request->curl)
        curl_easy_getinfo(request->curl, CURLINFO_RETRY_AFTER, &seconds);
    return CLAMP(seconds, 0, LONGEST_RETRY_AFTER_SECONDS) * SECOND;
}

static void back_off(struct kubernetes *client, struct error *error, int64_t now_ns)
{
    /* libcurl's texts end in how long it tried, which is no news. */
    const char *text = error_text(error), *timing = strstr(text, " after ");
    AUTO_FREE char *gist = xasprintf("%.*s", timing ? (int)(timing - text) : INT16_MAX, text);
    if (!client->complaint || strcmp(client->complaint, gist) != 0)
        log_line("cannot read pods from %s: %s; trying again", client->config->server, text);
    free(client->complaint);
    client->complaint = xstrdup(gist);
    error_free(error);

    int64_t asked_ns = retry_after_ns(&client->request);
    drop_request(client);
    client->pods.can_watch = false;
    client->connected = false;
    client->backoff_ns = CLAMP(2 * client->backoff_ns, SECOND, LONGEST_BACKOFF);
    /* A cluster's agents must not all come back at once. */
    int64_t half_ns = client->backoff_ns / 2;
    client->next_request_ns =
        now_ns + MAX(half_ns, asked_ns) + (int64_t)(random_next(&client->random) % half_ns);
}

static struct error *advance(struct kubernetes *client, int64_t now_ns)
{
    struct request *request = &client->request;
    if (!request->curl) {
        if (now_ns < client->next_request_ns)
            return NULL;
        client->next_request_ns = now_ns + SECOND;
        TRY(begin_request(client));
    }

    int count;
    curl_multi_perform(client->multi, &count);
    const CURLMsg *done = curl_multi_info_read(client->multi, &count);
    if (done) {
        TRY(conclude(client, done->data.result, now_ns));
        drop_request(client);
    } else if (!client->connected && request->is_watch && status_of(request) == HTTP_OK) {
        log_line("watching the pods of node %s that have %s", client->config->node,
                 client->config->label);
        client->connected = true;
        free(client->complaint);
        client->complaint = NULL;
    }
    return NULL;
}

void kubernetes_step(struct kubernetes *client, int64_t now_ns)
{
    if (client->connected)
        client->current_ns = now_ns;
    struct error *error = advance(client, now_ns);
    if (error)
        back_off(client, error, now_ns);

    if (client->pods.containers.count && !client->connected && !client->pods.can_watch &&
        now_ns - client->current_ns > client->config->grace_ns) {
        log_line("the API server is still away; no pod is sampled until it is back");
        pods_forget(&client->pods);
    }
}

int64_t kubernetes_prepare(struct kubernetes *client, pollfd_vec *fds)
{
    if (!client->request.curl)
        return client->next_request_ns - clock_now();

    fd_set reading = {0}, writing = {0}, failing = {0};
    int highest = -1;
    curl_multi_fdset(client->multi, &reading, &writing, &failing, &highest);
    for (int fd = 0; fd <= highest; fd++) {
        short events =
            (FD_ISSET(fd, &reading) ? POLLIN : 0) | (FD_ISSET(fd, &writing) ? POLLOUT : 0);
        if (events)
            vec_push(fds, (struct pollfd){.fd = fd, .events = events});
    }
    long wait_ms = -1;
    curl_multi_timeout(client->multi, &wait_ms);
    return wait_ms < 0 ? SECOND : wait_ms * MILLISECOND;
}

static bool asks_the_same(const struct kubernetes_config *a, const struct kubernetes_config *b)
{
    return b->label && strcmp(a->label, b->label) == 0 && strcmp(a->node, b->node) == 0 &&
           strcmp(a->server, b->server) == 0;
}

void kubernetes_configure(struct kubernetes **client, const struct kubernetes_config *config)
{
    if (*client && !asks_the_same((*client)->config, config)) {
        kubernetes_free(*client);
        *client = NULL;
    }
    if (!config->label)
        return;
    if (!*client) {
        curl_global_init(CURL_GLOBAL_DEFAULT);
        *client = xcalloc(1, sizeof(**client));
        (*client)->multi = curl_multi_init();
        (*client)->random = clock_read(CLOCK_REALTIME);
    }
    (*client)->config = config;
    (*client)->pods.node = config->node;
    (*client)->pods.label = config->label;
}

void kubernetes_free(struct kubernetes *client)
{
    if (!client)
        return;
    drop_request(client);
    curl_multi_cleanup(client->multi);
    curl_global_cleanup();
    pods_free(&client->pods);
    free(client->complaint);
    free(client);
}

bool kubernetes_is_connected(const struct kubernetes *client)
{
    return client->connected;
}

const struct pods *kubernetes_pods(const struct kubernetes *client)
{
    return &client->pods;
}
