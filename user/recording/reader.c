#include "recording/reader.h"

#include <endian.h>
#include <errno.h>
#include <zlib.h>

#include "base/util.h"
#include "recording/codec.h"
#include "recording/format.h"
#include "recording/members.h"

#define GIVE_A_RECORDING "give a file that `racewatch record` wrote"

enum stream_state {
    STREAM_OPEN,
    STREAM_ENDED,
    STREAM_CUT,
    STREAM_DAMAGED,
};

struct reader {
    const char *path;
    const struct recording_visitor *visitor; /* may be NULL */
    struct members members;
    uint64_t inflated, compressed; /* of the members before this one */
    bool is_hopeless;              /* the rest of the file is not worth reading */

    z_stream stream;
    enum stream_state state;
    enum recording_fault fault; /* of the error that is returned */
    uint8_t *record;            /* the fields of the latest one */
};

static struct error *cannot_read(const char *path)
{
    const char *remedy =
        errno == EACCES ? "a recording is private to the user who made it, so use sudo or chown"
                        : GIVE_A_RECORDING;
    return error_new("cannot read %s: %s; %s", path, strerror(errno), remedy);
}

static size_t read_raw(struct reader *reader, void *into, size_t size)
{
    size_t done = 0, taken;
    uint8_t *bytes;
    for (; done < size && (taken = members_take(&reader->members, size - done, &bytes));
         done += taken)
        memcpy((uint8_t *)into + done, bytes, taken);
    return done;
}

static struct error *read_file_header(struct reader *reader)
{
    const char *path = reader->path;
    struct file_header header;
    size_t size = read_raw(reader, &header, sizeof(header));
    if (ferror(reader->members.file))
        return cannot_read(path);
    if (size == 0) {
        reader->fault = RECORDING_EMPTY;
        return error_new("%s is empty; " GIVE_A_RECORDING, path);
    }
    if (memcmp(header.magic, RECORDING_MAGIC, MIN(size, sizeof(header.magic))) != 0) {
        reader->fault = RECORDING_FOREIGN;
        reader->is_hopeless = true;
        return error_new("%s is not a racewatch recording; " GIVE_A_RECORDING, path);
    }

    if (size < sizeof(header))
        reader->state = STREAM_CUT;
    else if (le32toh(header.version) > RECORDING_VERSION)
        return error_new("%s has format version %u, and this racewatch reads up to %d; upgrade it",
                         path, le32toh(header.version), RECORDING_VERSION);
    return NULL;
}

static enum stream_state inflate_some(struct reader *reader)
{
    z_stream *stream = &reader->stream;
    if (stream->avail_in == 0)
        stream->avail_in = members_take(&reader->members, SIZE_MAX, &stream->next_in);
    switch (inflate(stream, Z_NO_FLUSH)) {
    case Z_OK:
        return STREAM_OPEN;
    case Z_STREAM_END:
        return STREAM_ENDED;
    case Z_BUF_ERROR:
        return STREAM_CUT;
    default:
        return STREAM_DAMAGED;
    }
}

/* Short only when the stream is no longer open. */
static size_t read_inflated(struct reader *reader, void *bytes, size_t size)
{
    reader->stream.next_out = bytes;
    reader->stream.avail_out = size;
    while (reader->stream.avail_out && reader->state == STREAM_OPEN)
        reader->state = inflate_some(reader);
    reader->stream.next_out = NULL;
    return size - reader->stream.avail_out;
}

static bool stop_at_damage(struct reader *reader)
{
    if (reader->state != STREAM_CUT)
        reader->state = STREAM_DAMAGED;
    return false;
}

/* False when there is no further intact record; the reader's state says why. */
static bool next_record(struct reader *reader, uint32_t *kind, struct fields *fields)
{
    struct record_header header;
    size_t header_size = read_inflated(reader, &header, sizeof(header));
    if (header_size == 0)
        return false;
    if (header_size < sizeof(header) || le32toh(header.size) > RECORD_MAX_SIZE)
        return stop_at_damage(reader);

    size_t size = le32toh(header.size);
    reader->record = xreallocarray(reader->record, size, 1);
    if (read_inflated(reader, reader->record, size) < size ||
        crc32(0, reader->record, size) != le32toh(header.crc))
        return stop_at_damage(reader);
    *kind = le32toh(header.kind);
    *fields = (struct fields){reader->record, size};
    return true;
}

static void visit_site_log(const struct recording_visitor *visitor, struct fields fields)
{
    if (!visitor || !visitor->on_site_log)
        return;
    struct site_log log = decode_site_log(fields);
    visitor->on_site_log(visitor->context, &log);
    site_log_free(&log);
}

static bool apply_record(struct reader *reader, uint32_t kind, struct fields fields,
                         struct run *run)
{
    switch (kind) {
    case RECORD_RACE:
        return decode_race(fields, &run->races) || stop_at_damage(reader);
    case RECORD_PROGRESS:
        decode_progress(fields, run);
        return true;
    case RECORD_SHARED_VARIABLES:
        decode_shared_variables(fields, &run->variables);
        return true;
    case RECORD_RECHECKS:
        decode_rechecks(fields, &run->rechecks);
        return true;
    case RECORD_SITE_LOG:
        visit_site_log(reader->visitor, fields);
        return true;
    default: /* from a later release */
        return true;
    }
}

/* Over the whole file, or many small members could each take their fill. */
static struct error *check_ratio(struct reader *reader)
{
    if (recording_ratio_is_sane(reader->inflated + reader->stream.total_out,
                                reader->compressed + reader->stream.total_in))
        return NULL;
    reader->is_hopeless = true;
    return error_new("%s inflates past the limit of " RECORDING_RATIO_LIMIT "; " GIVE_A_RECORDING,
                     reader->path);
}

static struct error *read_records(struct reader *reader, struct run *run)
{
    uint32_t kind = 0;
    struct fields fields;
    if (!next_record(reader, &kind, &fields) || kind != RECORD_RUN) {
        TRY(check_ratio(reader));
        if (reader->state == STREAM_CUT)
            return NULL;
        reader->fault = RECORDING_DAMAGED;
        return error_new("%s is damaged from its start; copy or record it again", reader->path);
    }
    decode_run_info(fields, &run->info);

    struct recording_size size = {0};
    while (next_record(reader, &kind, &fields) && apply_record(reader, kind, fields, run)) {
        TRY(check_ratio(reader));
        if (!recording_size_add(&size, kind, fields.size) || run->races.count > RECORDING_MAX_RACES)
            return error_new("%s passes the limit of " RECORDING_LIMITS "; " GIVE_A_RECORDING,
                             reader->path);
    }
    run->complete = reader->state == STREAM_ENDED;
    return check_ratio(reader);
}

static struct error *read_member(struct reader *reader, struct run *run)
{
    *run = (struct run){0};
    reader->stream = (z_stream){0};
    reader->state = STREAM_OPEN;
    reader->fault = RECORDING_REFUSED;
    TRY(read_file_header(reader));
    int status = inflateInit(&reader->stream);
    if (status != Z_OK)
        return error_new("cannot decompress %s: %s", reader->path, zError(status));

    struct error *error = read_records(reader, run);
    if (!error && ferror(reader->members.file))
        error = cannot_read(reader->path);
    if (error)
        run_free(run);
    reader->inflated += reader->stream.total_out;
    reader->compressed += reader->stream.total_in;
    inflateEnd(&reader->stream);
    free(reader->record);
    reader->record = NULL;
    return error;
}

struct error *recording_read(const char *path, struct run *run)
{
    *run = (struct run){0};
    AUTO_FCLOSE FILE *file = fopen(path, "rbe");
    if (!file)
        return cannot_read(path);
    return read_member(&(struct reader){.path = path, .members.file = file}, run);
}

void recording_read_each(const char *path, const struct recording_visitor *visitor)
{
    AUTO_FCLOSE FILE *file = fopen(path, "rbe");
    if (file)
        recording_read_stream(file, path, visitor);
    else
        visitor->on_fault(visitor->context, RECORDING_REFUSED, cannot_read(path));
}

void recording_read_stream(FILE *file, const char *path, const struct recording_visitor *visitor)
{
    struct reader reader = {.path = path, .visitor = visitor, .members.file = file};
    do {
        struct run run;
        struct error *error = read_member(&reader, &run);
        if (error)
            visitor->on_fault(visitor->context, reader.fault, error);
        else
            visitor->on_run(visitor->context, &run);
    } while (!reader.is_hopeless && !ferror(file) && members_advance(&reader.members));
}
