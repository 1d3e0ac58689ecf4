/*
 * The reader, and then every report. An input that starts as a recording does is taken as it is.
 * Any other is the inflated records, and gets the checksums and the wrapping that it lacks.
 */
#include <jansson.h>
#include <zlib.h>

#include "analysis/suppressions.h"
#include "base/util.h"
#include "fuzz/fuzz.h"
#include "recording/format.h"
#include "recording/reader.h"
#include "report/formats.h"
#include "report/summary.h"
#include "report/text.h"

static void repair_records(uint8_t *records, size_t size)
{
    struct record_header header;
    for (size_t at = 0; size - at >= sizeof(header); at += sizeof(header) + header.size) {
        memcpy(&header, records + at, sizeof(header));
        header.size = MIN(header.size, size - at - sizeof(header));
        header.crc = crc32(0, records + at + sizeof(header), header.size);
        memcpy(records + at, &header, sizeof(header));
    }
}

/* One stored block, written by hand since setting up deflate takes longer than all the rest. */
static int file_of_records(const uint8_t *data, uint16_t size)
{
    struct __attribute__((packed)) {
        struct file_header header;
        uint8_t zlib_header[2], is_last_block;
        uint16_t size, inverted_size;
    } head = {{RECORDING_MAGIC, RECORDING_VERSION}, {0x78, 0x01}, true, size, ~size};
    uint32_t checksum;

    size_t file_size = sizeof(head) + size + sizeof(checksum);
    AUTO_FREE uint8_t *file = xcalloc(file_size, 1);
    uint8_t *records = mempcpy(file, &head, sizeof(head));
    memcpy(records, data, size);
    repair_records(records, size);
    checksum = htobe32(adler32(1, records, size));
    memcpy(records + size, &checksum, sizeof(checksum));
    return fuzz_file(file, file_size);
}

/* No report may pass a control character on to a terminal. */
static void assert_printable(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        assert((uint8_t)text[i] >= ' ' || text[i] == '\n');
}

static char *report(format_writer *write, const struct digest *digest,
                    struct format_options options)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    bool written = succeeded(write(out, digest, &options));
    assert(written);
    fclose(out);
    assert_printable(text, size);
    return text;
}

static void check_reports(const struct digest *digest, unsigned width)
{
    free(report(text_write, digest, (struct format_options){0}));
    free(report(html_write, digest, (struct format_options){0}));
    free(report(sarif_write, digest, (struct format_options){.source_root = "/src"}));
    free(report(table_write, digest, (struct format_options){.call_graphs = true, .width = width}));
    free(report(table_write, digest, (struct format_options){.shared = true, .width = width}));
    AUTO_FREE char *json = report(json_write, digest, (struct format_options){.shared = true});
    json_t *parsed = json_loads(json, JSON_DECODE_INT_AS_REAL, NULL);
    assert(parsed);
    json_decref(parsed);
}

static void print_as_record_does(const struct run *run)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    vec_for_each (race, &run->races)
        text_write_sampled_creation_stacks(out, race);
    summary_write_status(out, run, run->info.pid % 128);
    fclose(out);
    assert_printable(text, size);
}

static void suppress_some(struct run *run)
{
    struct suppression rule = {.pattern = (char[]){"main.serve"}};
    suppressions_apply(&(struct suppressions){{.items = &rule, .count = 1}}, run);
}

static void add_run(void *digest, struct run *run)
{
    if (run->info.pid % 2)
        suppress_some(run);
    print_as_record_does(run);
    digest_add(digest, run);
}

static void ignore_fault(void *digest, enum recording_fault fault, struct error *error)
{
    (void)digest, (void)fault;
    error_free(error);
}

/* It is enough that it is decoded. */
static void ignore_site_log(void *digest, const struct site_log *log)
{
    (void)digest, (void)log;
}

void fuzz(const uint8_t *data, size_t size)
{
    bool is_whole = size >= 2 && memcmp(data, RECORDING_MAGIC, 2) == 0;
    AUTO_CLOSE int fd =
        is_whole ? fuzz_file(data, size) : file_of_records(data, MIN(size, UINT16_MAX));
    AUTO_FREE char *path = fuzz_path_of(fd);
    struct digest digest = {0};
    /* Twice, so that everything is merged too. */
    for (int round = 0; round < 2; round++)
        recording_read_each(
            path, &(struct recording_visitor){add_run, ignore_fault, &digest, ignore_site_log});
    digest_finish(&digest);
    if (digest.origins.count)
        check_reports(&digest, size % 128);
    digest_free(&digest);
}
