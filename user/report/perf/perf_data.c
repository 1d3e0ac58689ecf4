#include "report/perf/perf_data.h"

#include "base/util.h"
#include "report/perf/perf_records.h"

#define MAGIC "PERFILE2"
/* Not sizeof: perf refuses a larger one than it was built with. */
#define ATTRIBUTES_SIZE PERF_ATTR_SIZE_VER7
#define MAX_BUILD_ID 20
#define MISC_BUILD_ID_HAS_SIZE (1 << 15)
#define HOST_MACHINE (-1)
#define STRING_ALIGNMENT 64

_Static_assert(sizeof(struct perf_event_attr) >= ATTRIBUTES_SIZE, "the kernel's headers are old");

enum feature {
    FEATURE_BUILD_IDS = 2,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_EVENT_NAMES = 12
};

struct extent {
    uint64_t offset, size;
};

struct file_header {
    char magic[sizeof(MAGIC) - 1];
    uint64_t size, event_size;
    struct extent events, records, unused;
    uint64_t features[4];
};

static const struct event {
    enum verdict verdict;
    const char *name;
} events[] = {
    {VERDICT_CONFIRMED, "confirmed-races"},
    {VERDICT_POSSIBLE, "possible-races"},
};

static void put_attributes(byte_vec *out)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_BREAKPOINT,
        .size = ATTRIBUTES_SIZE,
        .sample_period = 1,
        .sample_type = SAMPLE_FIELDS,
        .exclude_kernel = true,
        .exclude_hv = true,
        .exclude_callchain_kernel = true,
        .sample_id_all = true,
    };
    bytes_put(out, &attributes, ATTRIBUTES_SIZE);
}

static struct extent put_events(byte_vec *file)
{
    uint64_t ids = file->count;
    for (size_t i = 0; i < ARRAY_SIZE(events); i++)
        bytes_put_as(file, uint64_t, perf_event_id(events[i].verdict));
    uint64_t start = file->count;
    for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
        put_attributes(file);
        bytes_put_as(file, struct extent, ids + i * sizeof(uint64_t), sizeof(uint64_t));
    }
    return (struct extent){start, file->count - start};
}

static void put_string(byte_vec *out, const char *text)
{
    AUTO_BYTES byte_vec padded = {0};
    bytes_put_string(&padded, text);
    bytes_align(&padded, STRING_ALIGNMENT);
    bytes_put_as(out, uint32_t, padded.count);
    bytes_put(out, padded.items, padded.count);
}

static void put_build_ids(byte_vec *out, const perf_module_vec *modules)
{
    vec_for_each (module, modules) {
        if (!module->path || module->build_id.count == 0)
            continue;
        struct {
            int32_t machine;
            uint8_t id[MAX_BUILD_ID];
            uint32_t size;
        } fields = {.machine = HOST_MACHINE, .size = MIN(module->build_id.count, MAX_BUILD_ID)};
        memcpy(fields.id, module->build_id.items, fields.size);
        AUTO_BYTES byte_vec body = {0};
        bytes_put(&body, &fields, sizeof(fields));
        bytes_put_string(&body, module->path);
        perf_put_record(out, 0, PERF_RECORD_MISC_USER | MISC_BUILD_ID_HAS_SIZE, &body);
    }
}

static void put_event_names(byte_vec *out)
{
    bytes_put_as(out, uint32_t, ARRAY_SIZE(events));
    bytes_put_as(out, uint32_t, ATTRIBUTES_SIZE);
    for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
        put_attributes(out);
        bytes_put_as(out, uint32_t, 1); /* how many ids it has */
        put_string(out, events[i].name);
        bytes_put_as(out, uint64_t, perf_event_id(events[i].verdict));
    }
}

/* Returns their bits, in whose order they must come. */
static uint64_t put_features(byte_vec *file, const perf_module_vec *modules)
{
    byte_vec features[3] = {0};
    put_build_ids(&features[0], modules);
    put_string(&features[1], "x86_64");
    put_event_names(&features[2]);

    uint64_t offset = file->count + ARRAY_SIZE(features) * sizeof(struct extent);
    for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
        bytes_put_as(file, struct extent, offset, features[i].count);
        offset += features[i].count;
    }
    for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
        bytes_put(file, features[i].items, features[i].count);
        vec_free(&features[i]);
    }
    return 1 << FEATURE_BUILD_IDS | 1 << FEATURE_ARCHITECTURE | 1 << FEATURE_EVENT_NAMES;
}

void perf_data_write(FILE *out, const struct profile *profile, const perf_module_vec *modules,
                     bool has_folder)
{
    struct file_header header = {
        .size = sizeof(header),
        .event_size = ATTRIBUTES_SIZE + sizeof(struct extent),
    };
    memcpy(header.magic, MAGIC, sizeof(header.magic));
    AUTO_BYTES byte_vec file = {0};
    bytes_put(&file, &header, sizeof(header));
    header.events = put_events(&file);

    AUTO_BYTES byte_vec records = perf_records_of(profile, modules, has_folder);
    header.records = (struct extent){file.count, records.count};
    bytes_put(&file, records.items, records.count);
    header.features[0] = put_features(&file, modules);

    memcpy(file.items, &header, sizeof(header));
    fwrite(file.items, 1, file.count, out);
}
