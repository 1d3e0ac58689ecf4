/*
 * One page that needs nothing else: the fixed part from page/, the first races as text for viewers
 * that forbid scripts, and the JSON report, from which the page's script builds what is seen.
 */
#include "base/util.h"
#include "report/formats.h"
#include "report/json.h"
#include "report/summary.h"
#include "report/text.h"

#define PLAIN_RACES 20

/* html.mk assembles the file, and says where it is. */
__asm__(".pushsection .rodata\n"
        "page: .incbin \"page.html\"\n"
        ".byte 0\n"
        ".popsection");
extern const char page[] __attribute__((visibility("hidden")));

/* Stacks are most of a report and repeat each other, so each distinct frame is written once. */
struct frames {
    json_t *array;
    json_t *index_by_text;
};

static ssize_t write_as_text(void *out, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<' || bytes[i] == '&')
            fprintf(out, "&#%d;", bytes[i]);
        else
            fputc(bytes[i], out);
    }
    return size;
}

static struct error *write_plain(FILE *out, const struct digest *digest)
{
    AUTO_FCLOSE FILE *text = fopencookie(out, "w", (cookie_io_functions_t){.write = write_as_text});
    if (!text)
        return error_from_errno("cannot write the page");
    summary_write_digest(text, digest);
    fprintf(text, "\nWhere scripts cannot run, this page shows at most %d races.\n\n", PLAIN_RACES);
    for (size_t i = 0; i < MIN(digest->findings.count, PLAIN_RACES); i++) {
        const struct finding *finding = &digest->findings.items[i];
        text_write_race(text, &digest->origins.items[finding->origin].info, &finding->race, NULL);
    }
    return NULL;
}

/* Only a `<` can end a script element, and JSON has one only where \u003c means the same. */
static int write_as_data(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs("\\u003c", out);
        else
            fputc(bytes[i], out);
    }
    return 0;
}

/* Frees the value. */
static void write_value(FILE *out, const char *before, json_t *value)
{
    fputs(before, out);
    json_dump_callback(value, write_as_data, out, JSON_COMPACT);
    json_decref(value);
}

static void replace_with_indexes(struct frames *frames, json_t *stack)
{
    for (size_t i = 0; i < json_array_size(stack); i++) {
        json_t *frame = json_array_get(stack, i);
        AUTO_FREE char *text = json_dumps(frame, JSON_COMPACT);
        if (!json_object_get(frames->index_by_text, text)) {
            json_t *index = json_integer(json_array_size(frames->array));
            json_object_set_new(frames->index_by_text, text, index);
            json_array_append(frames->array, frame);
        }
        json_array_set(stack, i, json_object_get(frames->index_by_text, text));
    }
}

static json_t *page_race(const struct digest *digest, const struct finding *finding,
                         struct frames *frames)
{
    json_t *race = json_race(digest, finding), *accesses = json_object_get(race, "accesses");
    for (size_t side = 0; side < json_array_size(accesses); side++) {
        json_t *access = json_array_get(accesses, side);
        replace_with_indexes(frames, json_object_get(access, "stack"));
        replace_with_indexes(frames, json_object_get(access, "created_at"));
    }
    json_object_set_new(race, "kind_words", json_text(race_kind_words(finding->race.kind)));
    json_object_set_new(race, "harm", json_integer(race_kind_harm(finding->race.kind)));
    return race;
}

static void write_data(FILE *out, const struct digest *digest)
{
    write_value(out, "{\"report\":", json_report_head(digest));
    struct frames frames = {json_array(), json_object()};
    fputs(",\n\"races\":[", out);
    for (size_t i = 0; i < digest->findings.count; i++)
        write_value(out, i ? ",\n" : "\n", page_race(digest, &digest->findings.items[i], &frames));
    write_value(out, "],\n\"frames\":", frames.array);
    fputs("}", out);
    json_decref(frames.index_by_text);
}

struct error *html_write(FILE *out, const struct digest *digest,
                         const struct format_options *options)
{
    (void)options;
    fputs(page, out);
    fputs("<pre id=\"plain\">", out);
    TRY(write_plain(out, digest));
    fputs("</pre>\n<script id=\"data\" type=\"application/json\">", out);
    write_data(out, digest);
    fputs("</script>\n</body>\n</html>\n", out);
    return NULL;
}
