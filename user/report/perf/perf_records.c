#include "report/perf/perf_records.h"

#include <sys/mman.h>

#include "base/escape.h"
#include "base/util.h"
#include "report/numbering.h"

/* No process has this id, or a greater one. */
#define PID_LIMIT (4 << 20)
#define MAX_THREAD_NAME 15

/* Whose record it is, and when. Every record but a sample ends in one. */
struct stamp {
    uint32_t pid, thread;
    uint64_t time, event;
};

struct mapping {
    const struct perf_module *module;
    uint64_t start, size;
};

typedef VEC(struct mapping) mapping_vec;

struct stream {
    const struct profile *profile;
    const perf_module_vec *modules;
    bool has_folder;
    byte_vec out;
    struct numbering threads, used_ids, named_ids;
    VEC(uint32_t) ids;     /* by the number of the thread */
    mapping_vec *mappings; /* by origin: what perf has been told so far */
};

void perf_put_record(byte_vec *out, uint32_t type, uint16_t misc, byte_vec *body)
{
    bytes_align(body, sizeof(uint64_t));
    struct perf_event_header header = {type, misc, sizeof(header) + body->count};
    bytes_put(out, &header, sizeof(header));
    bytes_put(out, body->items, body->count);
}

static void put_stamped(struct stream *stream, uint32_t type, byte_vec *body, struct stamp stamp)
{
    bytes_align(body, sizeof(uint64_t));
    bytes_put(body, &stamp, sizeof(stamp));
    perf_put_record(&stream->out, type, PERF_RECORD_MISC_USER, body);
}

/* perf knows a thread by its id alone, which another host, or a later process, may have had. */
static uint32_t unique_id(struct stream *stream, uint32_t origin, uint32_t id)
{
    size_t number, unused;
    if (numbering_add(&stream->threads, KEY(origin, id), &number)) {
        bool is_free = id && id < PID_LIMIT && numbering_add(&stream->used_ids, KEY(id), &unused);
        vec_push(&stream->ids, is_free ? id : PID_LIMIT + 1 + number);
    }
    return stream->ids.items[number];
}

/* At most as long as the kernel's, and cut between characters. */
static char *thread_name(const char *text)
{
    char *name = escape_text(text);
    size_t length = MIN(strlen(name), MAX_THREAD_NAME);
    while ((name[length] & 0xc0) == 0x80)
        length--;
    name[length] = '\0';
    return name;
}

static void name_thread(struct stream *stream, struct stamp stamp, const char *text)
{
    size_t unused;
    if (!numbering_add(&stream->named_ids, KEY(stamp.thread), &unused))
        return;
    AUTO_FREE char *name = thread_name(text);
    AUTO_BYTES byte_vec body = {0};
    bytes_put_as(&body, uint32_t, stamp.pid);
    bytes_put_as(&body, uint32_t, stamp.thread);
    bytes_put_string(&body, name);
    put_stamped(stream, PERF_RECORD_COMM, &body, stamp);
}

static void put_mapping(struct stream *stream, struct stamp stamp, const struct mapping *mapping)
{
    struct {
        uint32_t pid, thread;
        uint64_t start, size, offset;
        uint64_t device, inode, generation;
        uint32_t protection, flags;
    } fields = {
        .pid = stamp.pid,
        .thread = stamp.thread,
        .start = mapping->start,
        .size = mapping->size,
        .offset = mapping->module->binary->start - mapping->module->shift,
        .protection = PROT_READ | PROT_EXEC,
        .flags = MAP_PRIVATE,
    };
    AUTO_BYTES byte_vec body = {0};
    bytes_put(&body, &fields, sizeof(fields));
    bytes_put_string(&body, mapping->module->path);
    put_stamped(stream, PERF_RECORD_MMAP2, &body, stamp);
}

/* Returns whether it is news. A library may have been unloaded, and another put in its place. */
static bool remember(mapping_vec *known, struct mapping mapping)
{
    for (size_t i = known->count; i-- > 0;) {
        const struct mapping *earlier = &known->items[i];
        if (earlier->module == mapping.module && earlier->start == mapping.start)
            return false;
        if (ranges_overlap(earlier->start, earlier->size, mapping.start, mapping.size))
            vec_swap_remove(known, i);
    }
    vec_push(known, mapping);
    return true;
}

static void map_step(struct stream *stream, uint32_t origin, struct stamp stamp,
                     const struct step *step)
{
    const struct place *place = &stream->profile->places.items[step->place];
    const struct perf_module *module = &stream->modules->items[place->binary];
    const struct binary *binary = module->binary;
    struct mapping mapping = {module, binary->start + step->bias, binary->end - binary->start};
    if (!module->path || !remember(&stream->mappings[origin], mapping))
        return;
    put_mapping(stream, stamp, &mapping);
    /*
     * perf opens a file in the mount namespace of the last process to map it, if that id is alive.
     * A container's has no symbol folder, so the last is one that cannot be alive.
     */
    if (stream->has_folder) {
        stamp.pid = stamp.thread = PID_LIMIT;
        put_mapping(stream, stamp, &mapping);
    }
}

/* A watchpoint does not tell which cache had the bytes. */
static uint64_t data_source(enum access_kind kind)
{
    return (kind == ACCESS_WRITE ? PERF_MEM_S(OP, STORE) : PERF_MEM_S(OP, LOAD)) |
           PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(LOCK, NA) | PERF_MEM_S(TLB, NA);
}

static uint64_t address_of(const struct profile *profile, const struct step *step)
{
    return profile->places.items[step->place].address + step->bias;
}

static void put_sample(struct stream *stream, struct stamp stamp, const struct sample *sample)
{
    uint64_t count = sample->finding->race.count;
    struct {
        uint64_t event, instruction;
        uint32_t pid, thread;
        uint64_t time, address, period, chain_length, chain_context;
    } fields = {
        .event = stamp.event,
        .instruction = sample->steps.count ? address_of(stream->profile, sample->steps.items) : 0,
        .pid = stamp.pid,
        .thread = stamp.thread,
        .time = stamp.time,
        .address = sample->access->address,
        .period = count,
        .chain_length = 1 + sample->steps.count,
        .chain_context = PERF_CONTEXT_USER,
    };
    AUTO_BYTES byte_vec body = {0};
    bytes_put(&body, &fields, sizeof(fields));
    vec_for_each (step, &sample->steps)
        bytes_put_as(&body, uint64_t, address_of(stream->profile, step));
    bytes_put_as(&body, uint64_t, count); /* the weight, by which `perf mem` ranks */
    bytes_put_as(&body, uint64_t, data_source(sample->access->kind));
    perf_put_record(&stream->out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, &body);
}

static uint64_t first_seen(const struct finding *finding)
{
    vec_for_each (occurrence, &finding->occurrences)
        if (occurrence->origin == finding->origin)
            return occurrence->first_seen_unix_ns;
    return 0;
}

static const char *process_name(const struct run_info *info)
{
    return basename(info->executable ?: "unknown");
}

static void add_sample(struct stream *stream, const struct sample *sample, uint64_t time)
{
    uint32_t origin = sample->finding->origin;
    const struct run_info *info = &stream->profile->digest->origins.items[origin].info;
    struct stamp stamp = {.time = time, .event = perf_event_id(sample->finding->race.verdict)};
    stamp.pid = unique_id(stream, origin, info->pid);
    stamp.thread = unique_id(stream, origin, sample->access->thread);
    name_thread(stream, stamp, sample->access->thread_name ?: process_name(info));
    vec_for_each (step, &sample->steps)
        map_step(stream, origin, stamp, step);
    put_sample(stream, stamp, sample);
}

struct timed_sample {
    uint64_t time;
    const struct sample *sample;
};

static int compare_times(const void *left, const void *right)
{
    const struct timed_sample *a = left, *b = right;
    return COMPARE(a->time, b->time) ?: COMPARE(a->sample, b->sample);
}

static void add_samples(struct stream *stream)
{
    VEC(struct timed_sample) order = {0};
    vec_for_each (sample, &stream->profile->samples)
        vec_push(&order, (struct timed_sample){first_seen(sample->finding), sample});
    vec_sort(&order, compare_times);
    vec_for_each (next, &order)
        add_sample(stream, next->sample, next->time);
    vec_free(&order);
}

byte_vec perf_records_of(const struct profile *profile, const perf_module_vec *modules,
                         bool has_folder)
{
    size_t origins = profile->digest->origins.count;
    struct stream stream = {
        .profile = profile,
        .modules = modules,
        .has_folder = has_folder,
        .mappings = xcalloc(origins, sizeof(mapping_vec)),
    };
    add_samples(&stream);
    /* With no record at all, perf would take the file for one that was cut off. */
    enum {
        FINISHED_ROUND = 68
    };
    perf_put_record(&stream.out, FINISHED_ROUND, 0, &(byte_vec){0});

    for (size_t i = 0; i < origins; i++)
        vec_free(&stream.mappings[i]);
    free(stream.mappings);
    vec_free(&stream.ids);
    numbering_free(&stream.threads);
    numbering_free(&stream.used_ids);
    numbering_free(&stream.named_ids);
    return stream.out;
}
