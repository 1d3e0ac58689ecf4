/* pprof's gzipped profile.proto. The ids of mappings, locations and functions count from 1. */
#include <inttypes.h>
#include <zlib.h>

#include "base/escape.h"
#include "base/intern.h"
#include "base/util.h"
#include "report/bytes.h"
#include "report/formats.h"
#include "report/numbering.h"
#include "report/profile.h"

#define GZIP_WINDOW (MAX_WBITS + 16)

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2
};

/* The field numbers of each message. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
};
enum {
    VALUE_TYPE = 1,
    VALUE_UNIT
};
enum {
    SAMPLE_LOCATION = 1,
    SAMPLE_VALUE,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT
};
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINED,
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1,
    LINE_NUMBER
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_FILE = 4
};

/* Fields may come in any order, so a string or a function is put out when it is first needed. */
struct encoder {
    byte_vec out;
    struct numbering strings, functions;
};

static void put_number(byte_vec *message, unsigned field, uint64_t value)
{
    bytes_put_varint(message, field << 3 | WIRE_VARINT);
    bytes_put_varint(message, value);
}

static void put_bytes(byte_vec *message, unsigned field, const void *bytes, size_t size)
{
    bytes_put_varint(message, field << 3 | WIRE_BYTES);
    bytes_put_varint(message, size);
    bytes_put(message, bytes, size);
}

static void put_message(byte_vec *message, unsigned field, const byte_vec *inner)
{
    put_bytes(message, field, inner->items, inner->count);
}

static size_t string_number(struct encoder *encoder, const char *text)
{
    text = intern(text ?: "");
    size_t number;
    if (numbering_add(&encoder->strings, KEY((uintptr_t)text), &number)) {
        AUTO_FREE char *escaped = escape_text(text);
        put_bytes(&encoder->out, PROFILE_STRING, escaped, strlen(escaped));
    }
    return number;
}

/* It gets no system name, or pprof would take the name for a mangled one and cut it down. */
static size_t function_id(struct encoder *encoder, const struct frame *frame)
{
    size_t name = string_number(encoder, profile_frame_name(frame));
    size_t file = string_number(encoder, frame->file);
    size_t number;
    if (numbering_add(&encoder->functions, KEY(name, file), &number)) {
        AUTO_BYTES byte_vec function = {0};
        put_number(&function, FUNCTION_ID, number + 1);
        put_number(&function, FUNCTION_NAME, name);
        put_number(&function, FUNCTION_FILE, file);
        put_message(&encoder->out, PROFILE_FUNCTION, &function);
    }
    return number + 1;
}

static void put_sample_type(struct encoder *encoder)
{
    AUTO_BYTES byte_vec type = {0};
    put_number(&type, VALUE_TYPE, string_number(encoder, "overlaps"));
    put_number(&type, VALUE_UNIT, string_number(encoder, "count"));
    put_message(&encoder->out, PROFILE_SAMPLE_TYPE, &type);
}

/* At the addresses that it was linked for, so that one mapping serves every process. */
static void put_mapping(struct encoder *encoder, size_t number, const struct binary *binary)
{
    AUTO_BYTES byte_vec mapping = {0};
    put_number(&mapping, MAPPING_ID, number + 1);
    put_number(&mapping, MAPPING_START, binary->start);
    put_number(&mapping, MAPPING_LIMIT, binary->end);
    put_number(&mapping, MAPPING_OFFSET, binary->start - binary->shift);
    put_number(&mapping, MAPPING_FILE, string_number(encoder, binary->path));
    put_number(&mapping, MAPPING_BUILD_ID, string_number(encoder, binary->build_id));
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
        put_number(&mapping, field, true);
    put_message(&encoder->out, PROFILE_MAPPING, &mapping);
}

static void put_location(struct encoder *encoder, size_t number, const struct place *place)
{
    AUTO_BYTES byte_vec location = {0};
    put_number(&location, LOCATION_ID, number + 1);
    put_number(&location, LOCATION_MAPPING, place->binary + 1);
    put_number(&location, LOCATION_ADDRESS, place->address);
    for (size_t i = 0; i < place->depth; i++) {
        AUTO_BYTES byte_vec line = {0};
        put_number(&line, LINE_FUNCTION, function_id(encoder, &place->frames[i]));
        put_number(&line, LINE_NUMBER, place->frames[i].line);
        put_message(&location, LOCATION_LINE, &line);
    }
    put_message(&encoder->out, PROFILE_LOCATION, &location);
}

static void put_label(struct encoder *encoder, byte_vec *sample, const char *key, const char *text)
{
    if (!text || !*text)
        return;
    AUTO_BYTES byte_vec label = {0};
    put_number(&label, LABEL_KEY, string_number(encoder, key));
    put_number(&label, LABEL_TEXT, string_number(encoder, text));
    put_message(sample, SAMPLE_LABEL, &label);
}

/* As text: pprof would scale a number as if it were a quantity. */
static void put_id_label(struct encoder *encoder, byte_vec *sample, const char *key, uint64_t id)
{
    AUTO_FREE char *text = xasprintf("%" PRIu64, id);
    put_label(encoder, sample, key, id ? text : NULL);
}

static void put_race_labels(struct encoder *encoder, byte_vec *message, const struct sample *sample)
{
    const struct race *race = &sample->finding->race;
    const struct access *access = sample->access;
    AUTO_FREE char *id = xasprintf("%016" PRIx64, race->id);
    put_label(encoder, message, "race", id);
    put_label(encoder, message, "verdict", verdict_name(race->verdict));
    put_label(encoder, message, "kind", race_kind_name(race->kind));
    put_label(encoder, message, "access", access_kind_name(access->kind));
    put_label(encoder, message, "variable", access->variable ?: race_variable(race));
    put_label(encoder, message, "via", access->via);
}

static void put_process_labels(struct encoder *encoder, byte_vec *message,
                               const struct run_info *info)
{
    put_label(encoder, message, "host", info->host);
    put_label(encoder, message, "container", info->container);
    put_label(encoder, message, "pod", info->pod);
    put_id_label(encoder, message, "pid", info->pid);
}

static void put_thread_labels(struct encoder *encoder, byte_vec *message,
                              const struct access *access)
{
    AUTO_FREE char *address = xasprintf("0x%" PRIx64, access->address);
    put_label(encoder, message, "address", address);
    put_id_label(encoder, message, "thread", access->thread);
    put_label(encoder, message, "thread_name", access->thread_name);
    put_id_label(encoder, message, "goroutine", access->goroutine);
}

static void put_sample(struct encoder *encoder, const struct digest *digest,
                       const struct sample *sample, const struct occurrence *occurrence)
{
    AUTO_BYTES byte_vec message = {0};
    vec_for_each (step, &sample->steps)
        put_number(&message, SAMPLE_LOCATION, step->place + 1);
    put_number(&message, SAMPLE_VALUE, occurrence->count);
    put_race_labels(encoder, &message, sample);
    put_process_labels(encoder, &message, &digest->origins.items[occurrence->origin].info);
    if (occurrence->origin == sample->finding->origin)
        put_thread_labels(encoder, &message, sample->access);
    put_message(&encoder->out, PROFILE_SAMPLE, &message);
}

static int64_t earliest_start(const struct digest *digest)
{
    int64_t earliest = digest->origins.count ? INT64_MAX : 0;
    vec_for_each (origin, &digest->origins)
        earliest = MIN(earliest, origin->info.started_unix_ns);
    return earliest;
}

static byte_vec encode(const struct profile *profile)
{
    struct encoder encoder = {0};
    string_number(&encoder, ""); /* must be the first */
    put_sample_type(&encoder);
    put_number(&encoder.out, PROFILE_TIME, earliest_start(profile->digest));
    for (size_t i = 0; i < profile->binaries.count; i++)
        put_mapping(&encoder, i, &profile->binaries.items[i]);
    for (size_t i = 0; i < profile->places.count; i++)
        put_location(&encoder, i, &profile->places.items[i]);
    vec_for_each (sample, &profile->samples)
        vec_for_each (occurrence, &sample->finding->occurrences)
            put_sample(&encoder, profile->digest, sample, occurrence);

    numbering_free(&encoder.strings);
    numbering_free(&encoder.functions);
    return encoder.out;
}

static struct error *write_gzipped(FILE *out, const byte_vec *bytes)
{
    if (bytes->count > INT32_MAX)
        return error_new("the profile would pass pprof's limit of 2 GiB; merge fewer recordings");

    z_stream stream = {.next_in = bytes->items, .avail_in = bytes->count};
    int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW,
                              MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    while (result == Z_OK) {
        uint8_t chunk[BUFSIZ];
        stream.next_out = chunk;
        stream.avail_out = sizeof(chunk);
        result = deflate(&stream, Z_FINISH);
        fwrite(chunk, 1, sizeof(chunk) - stream.avail_out, out);
    }
    deflateEnd(&stream);
    if (result != Z_STREAM_END)
        return error_new("cannot compress the profile: %s", zError(result));
    return NULL;
}

struct error *pprof_write(FILE *out, const struct digest *digest,
                          const struct format_options *options)
{
    (void)options;
    struct profile profile = profile_of(digest);
    AUTO_BYTES byte_vec encoded = encode(&profile);
    profile_free(&profile);
    return write_gzipped(out, &encoded);
}
