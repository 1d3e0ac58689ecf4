#include "agent/routes.h"

#include "agent/download.h"
#include "agent/files.h"
#include "base/util.h"

#define BEARER "Bearer "
#define DOWNLOAD_PIECE_SIZE 65536

static struct MHD_Response *with_header(struct MHD_Response *response, const char *name,
                                        const char *value)
{
    if (response)
        MHD_add_response_header(response, name, value);
    return response;
}

static struct MHD_Response *say(const char *text)
{
    return with_header(
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT),
        MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; charset=utf-8");
}

static struct MHD_Response *send_metrics(const struct metrics_source *source)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    metrics_write(out, source);
    if (fclose(out))
        return NULL;
    return with_header(MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_COPY),
                       MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
}

static ssize_t next_piece(void *download, uint64_t position, char *bytes, size_t capacity)
{
    (void)position;
    ssize_t size = download_read(download, bytes, capacity);
    return size < 0 ? MHD_CONTENT_READER_END_WITH_ERROR : size ?: MHD_CONTENT_READER_END_OF_STREAM;
}

static void end_download(void *download)
{
    download_end(download);
}

static struct MHD_Response *send_recordings(const struct archive *archive)
{
    struct download *download = download_begin(archive);
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, DOWNLOAD_PIECE_SIZE, next_piece, download, end_download);
    if (!response)
        download_end(download);
    return with_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/octet-stream");
}

/* The time that it takes depends on the length of `given` alone. */
static bool is_same_secret(const char *given, const char *secret, size_t secret_size)
{
    size_t given_size = strlen(given);
    volatile size_t difference = given_size ^ secret_size;
    for (size_t i = 0; i < given_size; i++)
        difference |= (unsigned char)(given[i] ^ secret[i % secret_size]);
    return difference == 0;
}

/* Leaves `*status` alone if the request may go on. */
static struct MHD_Response *check_token(const char *path, struct MHD_Connection *connection,
                                        unsigned *status)
{
    AUTO_FREE char *token = NULL;
    struct error *error = file_read_token(path, &token);
    if (error) {
        error_free(error);
        *status = MHD_HTTP_SERVICE_UNAVAILABLE;
        return say("the agent cannot read its http.token_file\n");
    }
    const char *given =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    if (given && strncasecmp(given, BEARER, strlen(BEARER)) == 0 &&
        is_same_secret(given + strlen(BEARER), token, strlen(token)))
        return NULL;
    *status = MHD_HTTP_UNAUTHORIZED;
    return with_header(say("send the token as 'Authorization: Bearer TOKEN'\n"),
                       MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
}

struct MHD_Response *routes_answer(const struct metrics_source *source,
                                   struct MHD_Connection *connection, const char *method,
                                   const char *path, unsigned *status)
{
    *status = MHD_HTTP_OK;
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0) {
        *status = MHD_HTTP_METHOD_NOT_ALLOWED;
        return with_header(say("only GET and HEAD are served\n"), MHD_HTTP_HEADER_ALLOW,
                           "GET, HEAD");
    }
    if (strcmp(path, "/healthz") == 0)
        return say("ok\n");

    const char *token_file = source->scheduler->config->http.token_file;
    struct MHD_Response *refusal = token_file ? check_token(token_file, connection, status) : NULL;
    if (*status != MHD_HTTP_OK)
        return refusal;
    if (strcmp(path, "/metrics") == 0)
        return send_metrics(source);
    if (strcmp(path, "/recording") == 0)
        return send_recordings(source->scheduler->archive);
    *status = MHD_HTTP_NOT_FOUND;
    return say("the routes are /metrics, /recording and /healthz\n");
}
