/* Files that this release's writer would not make. */
#include "recording/reader.h"

#include <zlib.h>

#include "base/util.h"
#include "recording/codec.h"
#include "recording/format.h"
#include "unit/recording/sample_run.h"
#include "unit/recording/scratch.h"

static void append_record(byte_vec *stream, uint32_t kind, byte_vec *fields)
{
    struct record_header header = {fields->count, kind, crc32(0, fields->items, fields->count)};
    uint8_t bytes[sizeof(header)];
    memcpy(bytes, &header, sizeof(header));
    for (size_t i = 0; i < sizeof(bytes); i++)
        vec_push(stream, bytes[i]);
    vec_for_each (byte, fields)
        vec_push(stream, *byte);
    vec_free(fields);
}

static byte_vec begin_stream(void)
{
    byte_vec stream = {0}, fields = {0};
    encode_run_info(&fields, &(struct run_info){.pid = 7});
    append_record(&stream, RECORD_RUN, &fields);
    return stream;
}

static struct error *read_stream(byte_vec *stream, struct run *run)
{
    struct file_header header = {RECORDING_MAGIC, RECORDING_VERSION};
    uLong size = compressBound(stream->count);
    AUTO_FREE uint8_t *file = xcalloc(sizeof(header) + size, 1);
    memcpy(file, &header, sizeof(header));
    assert_int_equal(compress(file + sizeof(header), &size, stream->items, stream->count), Z_OK);
    write_file("run", file, sizeof(header) + size);
    vec_free(stream);
    return recording_read("run", run);
}

static void skips_kinds_and_keys_of_later_releases(void **state)
{
    (void)state;
    byte_vec stream = begin_stream(), fields = {0};
    vec_push(&fields, 0xff);
    append_record(&stream, 99, &fields);

    size_t group = field_begin_group(&fields, "variable");
    field_put_number(&fields, "id", 1);
    field_end_group(&fields, group);
    encode_race(&fields, 0, &(struct race){.id = 5});
    append_record(&stream, RECORD_RACE, &fields);

    group = field_begin_group(&fields, "stats");
    field_put_number(&fields, "a_later_counter", 1);
    field_put_number(&fields, "holds", 3);
    field_end_group(&fields, group);
    append_record(&stream, RECORD_PROGRESS, &fields);

    struct run run;
    assert_ok(read_stream(&stream, &run));
    assert_true(run.complete);
    assert_int_equal(run.races.count, 1);
    assert_int_equal(run.races.items[0].id, 5);
    assert_memory_equal(&run.stats, &(struct stats){.holds = 3}, sizeof(run.stats));
    races_free(&run.races);
}

static void refuses_what_is_no_recording(void **state)
{
    (void)state;
    struct run run;
    assert_fails_with(recording_read("missing", &run), "No such file");
    assert_fails_with(recording_read(".", &run), "Is a directory");
    write_file("run", "", 0);
    assert_fails_with(recording_read("run", &run), "is empty");
    write_file("run", "PERFILE2 and more", 17);
    assert_fails_with(recording_read("run", &run), "not a racewatch recording");
    write_file("run", RECORDING_MAGIC "\1\0\0\0not zlib", 20);
    assert_fails_with(recording_read("run", &run), "damaged");
    write_file("run", RECORDING_MAGIC "\2\0\0\0", 12);
    assert_fails_with(recording_read("run", &run), "format version 2");
}

static void stops_at_a_race_out_of_sequence(void **state)
{
    (void)state;
    byte_vec stream = begin_stream(), fields = {0};
    encode_race(&fields, 1, &(struct race){.id = 5});
    append_record(&stream, RECORD_RACE, &fields);
    struct run run;
    assert_ok(read_stream(&stream, &run));
    assert_false(run.complete);
    assert_int_equal(run.races.count, 0);
}

static void refuses_too_many_races(void **state)
{
    (void)state;
    byte_vec stream = begin_stream(), fields = {0};
    for (size_t i = 0; i <= RECORDING_MAX_RACES; i++) {
        field_put_number(&fields, "index", i);
        append_record(&stream, RECORD_RACE, &fields);
    }
    struct run run;
    assert_fails_with(read_stream(&stream, &run), "passes the limit");
}

/* Frees `bytes`. After a full flush, the compressed bytes can be repeated. */
static void write_deflated(FILE *file, z_stream *stream, byte_vec *bytes, size_t repeats)
{
    uint8_t chunk[8192];
    stream->next_in = bytes->items;
    stream->avail_in = bytes->count;
    stream->next_out = chunk;
    stream->avail_out = sizeof(chunk);
    assert_int_equal(deflate(stream, Z_FULL_FLUSH), Z_OK);
    while (repeats--)
        fwrite(chunk, 1, sizeof(chunk) - stream->avail_out, file);
    vec_free(bytes);
}

static void refuses_a_file_that_inflates_past_the_limit(void **state)
{
    (void)state;
    enum {
        RECORD_SIZE = 1 << 20
    };
    byte_vec start = begin_stream(), record = {0}, fields = {0};
    field_put_number(&fields, "index", 0);
    size_t group = field_begin_group(&fields, "padding");
    while (fields.count < RECORD_SIZE)
        vec_push(&fields, 0);
    field_end_group(&fields, group);
    append_record(&record, RECORD_RACE, &fields);

    AUTO_FCLOSE FILE *file = fopen("run", "w");
    fwrite(&(struct file_header){RECORDING_MAGIC, 1}, sizeof(struct file_header), 1, file);
    z_stream stream = {0};
    assert_int_equal(deflateInit(&stream, Z_DEFAULT_COMPRESSION), Z_OK);
    write_deflated(file, &stream, &start, 1);
    write_deflated(file, &stream, &record, RECORDING_MAX_RACE_BYTES / RECORD_SIZE + 1);
    deflateEnd(&stream);
    fflush(file);

    struct run run;
    assert_fails_with(recording_read("run", &run), "inflates past the limit");
    assert_false(
        recording_size_add(&(struct recording_size){0}, RECORD_RACE, RECORDING_MAX_RACE_BYTES + 1));
    struct recording_size nearly_full = {.total = RECORDING_MAX_SIZE - 100};
    assert_true(recording_size_add(&nearly_full, RECORD_PROGRESS, 50));
    assert_false(recording_size_add(&nearly_full, RECORD_PROGRESS, 50));
}

/* A checksum stops accidents, not a file made by hand. The copy lets ASan see an over-read. */
static void decodes_mangled_fields_within_bounds(void **state)
{
    (void)state;
    uint64_t seed = 11;
    struct run run = sample_run();
    struct tally tally = race_tally(&run.races.items[1]);
    byte_vec fields = {0};
    encode_tally(&fields, 1, &(struct tally){0}, &tally);
    encode_stats(&fields, &(struct stats){0}, &run.stats);
    encode_race(&fields, 1, &run.races.items[1]);

    size_t accepted = 0;
    for (int round = 0; round < 2000; round++) {
        size_t size = 1 + random_next(&seed) % fields.count;
        AUTO_FREE uint8_t *copy = memcpy(xcalloc(size, 1), fields.items, size);
        for (int i = 0; i < round % 8; i++)
            copy[random_next(&seed) % size] = random_next(&seed);
        size_t before = run.races.count;
        decode_progress((struct fields){copy, size}, &run);
        bool added = decode_race((struct fields){copy, size}, &run.races);
        assert_in_range(run.races.count, before, before + added);
        accepted += added;
    }
    assert_in_range(accepted, 500, 1999);
    vec_free(&fields);
    races_free(&run.races);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(skips_kinds_and_keys_of_later_releases),
        scratch_test(refuses_what_is_no_recording),
        scratch_test(stops_at_a_race_out_of_sequence),
        scratch_test(refuses_too_many_races),
        scratch_test(refuses_a_file_that_inflates_past_the_limit),
        cmocka_unit_test(decodes_mangled_fields_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
