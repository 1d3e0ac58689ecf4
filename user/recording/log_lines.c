#include "recording/log_lines.h"

#include <jansson.h>

#include "base/util.h"
#include "base/vec.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_EVENT_BYTES 65536 /* go test splits its output into far smaller pieces */
#define MAX_PACKAGES 65536    /* any more share a stream */

typedef VEC(char) text_vec;

struct packages {
    json_t *indexes; /* by name */
    VEC(text_vec) outputs;
};

/* Leaves a NUL after the text. */
static void append(text_vec *text, const char *bytes, size_t size)
{
    if (text->count + size >= text->capacity) {
        text->capacity = (text->count + size) * 3 / 2 + 1;
        text->items = xreallocarray(text->items, text->capacity, 1);
    }
    *(char *)mempcpy(text->items + text->count, bytes, size) = '\0';
    text->count += size;
}

/* Of a terminal's control sequence, or 0. Some log viewers spell the escape as ^[. */
static size_t control_length(const char *text)
{
    size_t length = starts_with(text, "\033[") ? 2 : starts_with(text, "^[[") ? 3 : 0;
    if (!length)
        return 0;
    length += strspn(text + length, "0123456789;:?");
    return length + (text[length] != '\0');
}

/* `end` points to a NUL, which need not be the first. */
static char *clean(char *line, const char *end)
{
    char *out = line;
    for (const char *in = line; in < end;) {
        if (*in >= ' ' && *in <= '~' && *in != '^') {
            *out++ = *in++;
        } else if (control_length(in)) {
            in += control_length(in);
        } else if (starts_with(in, BYTE_ORDER_MARK)) {
            in += strlen(BYTE_ORDER_MARK);
        } else if (starts_with(in, NO_BREAK_SPACE)) {
            in += strlen(NO_BREAK_SPACE);
            *out++ = ' ';
        } else {
            *out++ = (unsigned char)*in < ' ' ? ' ' : *in;
            in++;
        }
    }
    /* Markdown's fences and quotes may touch the text. */
    while (out > line && (out[-1] == ' ' || out[-1] == '`'))
        out--;
    *out = '\0';
    return line + strspn(line, "> `");
}

static text_vec *output_of(struct packages *packages, const char *name)
{
    json_t *index = json_object_get(packages->indexes, name);
    if (index)
        return &packages->outputs.items[json_integer_value(index)];
    if (packages->outputs.count < MAX_PACKAGES) {
        json_object_set_new(packages->indexes, name, json_integer(packages->outputs.count));
        vec_push(&packages->outputs, (text_vec){0});
    }
    return vec_last(&packages->outputs);
}

/* Whether the line is an event with output. One that is cut off counts, but adds nothing. */
static bool take_event(struct packages *packages, const char *line)
{
    const char *start = strstr(line, "{\"");
    if (!start || !strstr(start, "\"Output\":"))
        return false;
    json_auto_t *event = json_loadb(start, strnlen(start, MAX_EVENT_BYTES),
                                    JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, NULL);
    const json_t *output = json_object_get(event, "Output");
    const char *package = json_string_value(json_object_get(event, "Package")) ?: "";
    if (json_is_string(output))
        append(output_of(packages, package), json_string_value(output), json_string_length(output));
    return true;
}

/* Events go to `packages`, unless that is NULL. */
static void visit_stream(text_vec *text, struct packages *packages, log_visitor *visit,
                         void *context)
{
    for (size_t start = 0, end = 0; text->items && end <= text->count; end++) {
        bool is_last = end == text->count;
        if (!is_last && text->items[end] != '\n' && text->items[end] != '\r')
            continue;
        text->items[end] = '\0';
        char *line = clean(text->items + start, text->items + end);
        if (*line && packages && take_event(packages, line))
            *line = '\0';
        if (*line || is_last)
            visit(context, line, is_last);
        start = end + 1;
    }
    vec_free(text);
}

/* All is read before any is parsed, so that too much is refused at once. */
static struct error *read_all(FILE *file, const char *name, size_t max_bytes, text_vec *text)
{
    char block[BUFSIZ];
    while (!feof(file)) {
        size_t size = fread(block, 1, sizeof(block), file);
        if (ferror(file))
            return error_from_errno("cannot read %s", name);
        if (text->count + size > max_bytes)
            return error_new("%s is larger than %zu MiB; give only the part with the race reports",
                             name, max_bytes >> 20);
        append(text, block, size);
    }
    if (text->count == 0)
        return error_new("%s is empty; race reports go to stderr, so save that too (2>&1)", name);
    return NULL;
}

struct error *log_lines_read(FILE *file, const char *name, size_t max_bytes, log_visitor *visit,
                             void *context)
{
    text_vec text = {0};
    struct error *error = read_all(file, name, max_bytes, &text);
    if (error) {
        vec_free(&text);
        return error;
    }
    struct packages packages = {.indexes = json_object()};
    visit_stream(&text, &packages, visit, context);
    vec_for_each (output, &packages.outputs)
        visit_stream(output, NULL, visit, context);
    vec_free(&packages.outputs);
    json_decref(packages.indexes);
    return NULL;
}
