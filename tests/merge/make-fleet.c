/*
 * make-fleet FOLDER RECORDINGS PROCESSES RACES: writes FOLDER/N.data, as a fleet might have.
 * make-fleet FILE: writes a recording that inflates to 5 GiB.
 *
 * Recording N is of process N % PROCESSES, two of which share a host. Each has the races with ids 1
 * to RACES in their top 16 bits, race R with a count of R. The odd ones are confirmed.
 */
#include <zlib.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/util.h"
#include "recording/format.h"
#include "recording/writer.h"

#define STACK_DEPTH 16
#define BOMB_MEGABYTES 5120

static void must(struct error *error)
{
    if (!error)
        return;
    fprintf(stderr, "make-fleet: %s\n", error_text(error));
    exit(1);
}

static const char *numbered(const char *name, unsigned number)
{
    AUTO_FREE char *text = xasprintf("%s%u", name, number);
    return intern(text);
}

static struct frame frame_in(const char *function, unsigned number)
{
    return (struct frame){
        .function = numbered(function, number),
        .file = "/src/shop/cart.go",
        .line = 10 + number,
        .module = "/srv/shop",
        .build_id = "5f2c9a01",
        .address = 0x400010 + 0x100 * number,
        .module_address = 0x400010 + 0x100 * number,
        .file_offset = 0x10 + 0x100 * number,
        .function_offset = 0x10,
        .function_size = 0x100,
    };
}

static struct race race_numbered(unsigned number)
{
    static const char *const functions[] = {"example.com/shop/cart.(*Cart).read",
                                            "example.com/shop/cart.(*Cart).write"};
    struct race race = {
        .id = (uint64_t)number << 48,
        .verdict = number % 2 ? VERDICT_CONFIRMED : VERDICT_POSSIBLE,
        .count = number,
        .first_seen_ns = SECOND,
        .last_seen_ns = 2 * SECOND,
    };
    struct sighting sighting = {.verdict = race.verdict, .count = race.count};
    for (int side = 0; side < 2; side++) {
        struct access *access = &race.accesses[side];
        *access = (struct access){
            .kind = side ? ACCESS_WRITE : ACCESS_READ,
            .address = 0xc000010000 + 8 * number,
            .size = 8,
            .thread = 7 + side,
            .goroutine = 17 + side,
            .variable = numbered("Cart.field", number),
        };
        sighting.accesses[side] = *access;
        sighting.frames[side] = frame_in(functions[side], number);
        vec_push(&access->stack, sighting.frames[side]);
        for (unsigned depth = 1; depth < STACK_DEPTH; depth++)
            vec_push(&access->stack, frame_in("example.com/shop/server.caller", 1000 + depth));
    }
    vec_push(&race.sightings, sighting);
    return race;
}

static struct shared_variable shared_variable_numbered(unsigned number)
{
    struct shared_variable shared = {
        .variable = numbered("Cart.field", number),
        .address = 0xc000010000 + 8 * number,
        .threads = 3,
        .writes = 50,
        .handovers = 20,
        .rate = 100.5 * number,
        .holds = 10,
        .holds_overlapped = 4,
        .race_id = (uint64_t)number << 48,
    };
    struct race race = race_numbered(number);
    for (int side = 1; side >= 0; side--)
        shared_variable_add_accessor(&shared, &(struct accessor){race.accesses[side].stack.items[0],
                                                                 race.accesses[side].kind});
    race_free(&race);
    return shared;
}

static void write_recording(const char *folder, unsigned number, unsigned process,
                            const struct run *run)
{
    struct run_info info = {
        .host = numbered("node-", process / 2),
        .container = numbered("c0ffee", process),
        .pod = numbered("shop-", process),
        .pod_namespace = "staging",
        .executable = "/srv/shop",
        .build_id = "5f2c9a01",
        .pid = 100 + process,
        .started_unix_ns = (1700000000 + 60 * (int64_t)number) * SECOND,
        .budget = 0.02,
    };
    AUTO_FREE char *path = xasprintf("%s/%u.data", folder, number);
    struct recording_writer *writer;
    must(recording_create(path, &info, &writer));
    must(recording_write_progress(writer, &run->races, &run->stats));
    must(recording_write_shared_variables(writer, &run->variables));
    must(recording_finish(writer));
}

/* After a full flush, the compressed bytes can be repeated. */
static void write_deflated(FILE *file, z_stream *stream, void *bytes, size_t size, size_t repeats)
{
    uint8_t chunk[8192];
    stream->next_in = bytes;
    stream->avail_in = size;
    stream->next_out = chunk;
    stream->avail_out = sizeof(chunk);
    deflate(stream, Z_FULL_FLUSH);
    while (repeats--)
        fwrite(chunk, 1, sizeof(chunk) - stream->avail_out, file);
}

/* Zeros read as empty records of an unknown kind. */
static int write_bomb(const char *path)
{
    static uint8_t zeros[1 << 20];
    z_stream stream = {0};
    AUTO_FCLOSE FILE *file = fopen(path, "we");
    if (!file || deflateInit(&stream, Z_DEFAULT_COMPRESSION) != Z_OK)
        return 1;
    struct file_header header = {RECORDING_MAGIC, RECORDING_VERSION};
    struct record_header first = {.kind = RECORD_RUN};
    fwrite(&header, sizeof(header), 1, file);
    write_deflated(file, &stream, &first, sizeof(first), 1);
    write_deflated(file, &stream, zeros, sizeof(zeros), BOMB_MEGABYTES);
    deflateEnd(&stream);
    return fflush(file) != 0;
}

int main(int argc, char **argv)
{
    if (argc == 2)
        return write_bomb(argv[1]);
    unsigned processes = argc == 5 ? strtoul(argv[3], NULL, 10) : 0;
    if (!processes) {
        fputs("usage: make-fleet FOLDER RECORDINGS PROCESSES RACES, or make-fleet FILE\n", stderr);
        return 2;
    }
    struct run run = {.stats = {.elapsed_ns = 30 * SECOND, .threads = 8, .holds = 600}};
    for (unsigned number = 1; number <= strtoul(argv[4], NULL, 10); number++)
        vec_push(&run.races, race_numbered(number));
    for (unsigned number = 1; number <= MOST_SHARED_VARIABLES; number++)
        vec_push(&run.variables, shared_variable_numbered(number));
    for (unsigned number = 0; number < strtoul(argv[2], NULL, 10); number++)
        write_recording(argv[1], number, number % processes, &run);
    run_free(&run);
    return 0;
}
