#include "recording/writer.h"

#include <endian.h>
#include <fcntl.h>

#define ZLIB_CONST
#include <zlib.h>

#include "recording/codec.h"
#include "recording/format.h"
#include "recording/output.h"

/* What the file says of a race so far. */
struct written_race {
    uint64_t id;
    uint32_t part, revision;
    enum verdict verdict;
    enum race_kind kind;
    size_t sighting_count;
    unsigned sighting_grades;
    struct tally tally;
};

struct recording_writer {
    struct output output;
    z_stream stream;
    struct recording_size size;
    bool failed; /* nothing may follow a record that is missing or incomplete */
    VEC(struct written_race) races;
    struct stats stats;
};

static struct error *compress_and_write(struct recording_writer *writer, const void *bytes,
                                        size_t size, int flush)
{
    z_stream *stream = &writer->stream;
    stream->next_in = bytes;
    stream->avail_in = size;
    do {
        uint8_t chunk[16384];
        stream->next_out = chunk;
        stream->avail_out = sizeof(chunk);
        deflate(stream, flush);
        TRY(output_write(&writer->output, chunk, sizeof(chunk) - stream->avail_out));
    } while (stream->avail_out == 0);
    return NULL;
}

static struct error *append_record(struct recording_writer *writer, enum record_kind kind,
                                   const byte_vec *fields)
{
    const char *path = writer->output.path;
    if (writer->failed)
        return error_new("cannot write %s: an earlier write failed; start a new recording", path);
    if (!recording_size_add(&writer->size, kind, fields->count) ||
        writer->races.count > RECORDING_MAX_RACES)
        return error_new("%s is full (" RECORDING_LIMITS "); start a new recording", path);
    if (!recording_ratio_is_sane(writer->size.total, writer->stream.total_out))
        return error_new("%s would inflate past " RECORDING_RATIO_LIMIT "; start a new recording",
                         path);

    struct record_header header = {
        .size = htole32(fields->count),
        .kind = htole32(kind),
        .crc = htole32(crc32(0, fields->items, fields->count)),
    };
    TRY(compress_and_write(writer, &header, sizeof(header), Z_NO_FLUSH));
    return compress_and_write(writer, fields->items, fields->count, Z_SYNC_FLUSH);
}

/* Frees `fields`. */
static struct error *write_record(struct recording_writer *writer, enum record_kind kind,
                                  byte_vec *fields)
{
    struct error *error = append_record(writer, kind, fields);
    writer->failed = error != NULL;
    vec_free(fields);
    return error;
}

static void writer_free(struct recording_writer *writer)
{
    deflateEnd(&writer->stream);
    output_close(&writer->output);
    vec_free(&writer->races);
    free(writer);
}

struct error *recording_check_path(const char *path)
{
    return output_check(path, EARLIER_KEPT);
}

static struct error *begin(struct recording_writer *writer, const struct run_info *info)
{
    int status = deflateInit(&writer->stream, Z_DEFAULT_COMPRESSION);
    if (status != Z_OK)
        return error_new("cannot compress %s: %s", writer->output.path, zError(status));

    struct file_header header = {.magic = RECORDING_MAGIC, .version = htole32(RECORDING_VERSION)};
    TRY(output_write(&writer->output, &header, sizeof(header)));
    byte_vec fields = {0};
    encode_run_info(&fields, info);
    TRY(write_record(writer, RECORD_RUN, &fields));
    return output_publish(&writer->output);
}

static struct error *create(struct output output, const struct run_info *info,
                            struct recording_writer **created)
{
    struct recording_writer *writer = xcalloc(1, sizeof(*writer));
    writer->output = output;
    struct error *error = begin(writer, info);
    if (error)
        writer_free(writer);
    else
        *created = writer;
    return error;
}

struct error *recording_create(const char *path, const struct run_info *info,
                               struct recording_writer **created)
{
    struct output output;
    TRY(output_open(path, EARLIER_KEPT, RECORDING_MODE, &output));
    return create(output, info, created);
}

struct error *recording_create_in(int fd, const char *path, const struct run_info *info,
                                  struct recording_writer **created)
{
    return create((struct output){.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .path = xstrdup(path)}, info,
                  created);
}

/* The number of races written so far, if this is not one of them. */
static size_t index_of(const struct recording_writer *writer, const struct race *race)
{
    size_t index = 0;
    while (index < writer->races.count && (writer->races.items[index].id != race->id ||
                                           writer->races.items[index].part != race->part))
        index++;
    return index;
}

/* Verdicts and harm only rise, so their sum changes whenever one of them does. */
static unsigned sighting_grades(const struct race *race)
{
    unsigned sum = 0;
    vec_for_each (sighting, &race->sightings)
        sum += sighting->verdict + race_kind_harm(sighting->kind);
    return sum;
}

struct error *recording_write_race(struct recording_writer *writer, const struct race *race)
{
    size_t index = index_of(writer, race);
    if (index == writer->races.count)
        vec_push(&writer->races, (struct written_race){0});
    writer->races.items[index] = (struct written_race){
        .id = race->id,
        .part = race->part,
        .revision = race->revision,
        .verdict = race->verdict,
        .kind = race->kind,
        .sighting_count = race->sightings.count,
        .sighting_grades = sighting_grades(race),
        .tally = race_tally(race),
    };

    byte_vec fields = {0};
    encode_race(&fields, index, race);
    return write_record(writer, RECORD_RACE, &fields);
}

static bool needs_more_than_a_tally(const struct recording_writer *writer, const struct race *race)
{
    size_t index = index_of(writer, race);
    if (index == writer->races.count)
        return true;
    const struct written_race *written = &writer->races.items[index];
    return written->revision != race->revision || written->verdict != race->verdict ||
           written->kind != race->kind || written->sighting_count != race->sightings.count ||
           written->sighting_grades != sighting_grades(race);
}

struct error *recording_write_progress(struct recording_writer *writer, const race_vec *races,
                                       const struct stats *stats)
{
    vec_for_each (race, races)
        if (needs_more_than_a_tally(writer, race))
            TRY(recording_write_race(writer, race));

    byte_vec fields = {0};
    encode_stats(&fields, &writer->stats, stats);
    writer->stats = *stats;
    vec_for_each (race, races) {
        size_t index = index_of(writer, race);
        struct tally *written = &writer->races.items[index].tally, now = race_tally(race);
        encode_tally(&fields, index, written, &now);
        *written = now;
    }
    return write_record(writer, RECORD_PROGRESS, &fields);
}

struct error *recording_write_shared_variables(struct recording_writer *writer,
                                               const shared_variable_vec *variables)
{
    byte_vec fields = {0};
    encode_shared_variables(&fields, variables);
    return variables->count ? write_record(writer, RECORD_SHARED_VARIABLES, &fields) : NULL;
}

struct error *recording_write_rechecks(struct recording_writer *writer, const recheck_vec *rechecks)
{
    byte_vec fields = {0};
    encode_rechecks(&fields, rechecks);
    return rechecks->count ? write_record(writer, RECORD_RECHECKS, &fields) : NULL;
}

struct error *recording_write_site_log(struct recording_writer *writer, const struct site_log *log)
{
    byte_vec fields = {0};
    encode_site_log(&fields, log);
    return write_record(writer, RECORD_SITE_LOG, &fields);
}

struct error *recording_finish(struct recording_writer *writer)
{
    if (!writer)
        return NULL;
    /* The end of the zlib stream is what marks a recording complete. */
    struct error *error = writer->failed ? NULL : compress_and_write(writer, NULL, 0, Z_FINISH);
    writer_free(writer);
    return error;
}
