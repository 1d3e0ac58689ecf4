#include "report/profile.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/util.h"
#include "report/numbering.h"

#define PAGE UINT64_C(4096)
#define MAX_INSTRUCTION_SIZE 15

struct builder {
    struct profile profile;
    struct numbering binaries, places;
};

static size_t add_binary(struct builder *builder, const char *path, const char *build_id,
                         uint32_t origin)
{
    /* Without a build id, nothing says that two processes ran the same file. */
    struct key key = KEY((uintptr_t)path, (uintptr_t)build_id, build_id ? 0 : origin);
    struct profile *profile = &builder->profile;
    size_t number;
    if (numbering_add(&builder->binaries, key, &number))
        vec_push(&profile->binaries, (struct binary){
                                         .path = path,
                                         .build_id = build_id,
                                         .seen_in = &profile->digest->origins.items[origin].info,
                                     });
    return number;
}

static void cover(struct binary *binary, uint64_t start, uint64_t end)
{
    start -= start % PAGE;
    binary->start = binary->end ? MIN(binary->start, start) : start;
    binary->end = MAX(binary->end, roundup(end, PAGE));
}

/* Older recordings have no sizes, but a function reaches at least to the end of an instruction. */
static void add_symbol(struct binary *binary, const struct frame *frame)
{
    if (!frame->function || frame->function_offset > frame->module_address)
        return;
    uint64_t start = frame->module_address - frame->function_offset;
    uint64_t end = frame->function_size ? start + frame->function_size
                                        : frame->module_address + MAX_INSTRUCTION_SIZE;
    vec_push(&binary->symbols, (struct symbol){frame->function, start, end});
    cover(binary, start, end);
}

static struct step add_place(struct builder *builder, uint32_t origin, const struct frame *frames,
                             size_t depth, bool is_return)
{
    const struct frame *outer = &frames[depth - 1];
    uint64_t linked = outer->module ? outer->module_address : outer->address;
    struct place place = {
        .binary = add_binary(builder, outer->module, outer->build_id, origin),
        .address = linked - (is_return && linked),
        .frames = frames,
        .depth = depth,
    };
    struct binary *binary = &builder->profile.binaries.items[place.binary];
    struct step step = {.bias = outer->address - linked};
    if (numbering_add(&builder->places, KEY(place.binary, place.address), &step.place)) {
        vec_push(&builder->profile.places, place);
        vec_push(&binary->places, step.place);
        cover(binary, place.address, place.address + 1);
    }
    add_symbol(binary, outer);
    if (outer->file_offset)
        binary->shift = linked - outer->file_offset;
    return step;
}

static void add_sample(struct builder *builder, const struct finding *finding,
                       const struct access *access)
{
    struct sample sample = {.finding = finding, .access = access};
    const frame_vec *stack = &access->stack;
    for (size_t first = 0, end = 1; end <= stack->count; end++) {
        if (stack->items[end - 1].inlined && end < stack->count)
            continue;
        vec_push(&sample.steps,
                 add_place(builder, finding->origin, &stack->items[first], end - first, first > 0));
        first = end;
    }
    vec_push(&builder->profile.samples, sample);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(b->end, a->end) ?: strcmp(a->name, b->name);
}

/* Keeps the longest of those that start together, and ends each where the next starts. */
static void separate_symbols(struct binary *binary)
{
    vec_sort(&binary->symbols, compare_symbols);
    size_t kept = 0;
    vec_for_each (symbol, &binary->symbols) {
        struct symbol *previous = kept ? &binary->symbols.items[kept - 1] : NULL;
        if (previous && previous->start == symbol->start)
            continue;
        if (previous)
            previous->end = MIN(previous->end, symbol->start);
        binary->symbols.items[kept++] = *symbol;
    }
    binary->symbols.count = kept;
}

struct profile profile_of(const struct digest *digest)
{
    struct builder builder = {.profile.digest = digest};
    if (digest->origins.count) {
        uint32_t origin = digest->findings.count ? digest->findings.items[0].origin : 0;
        const struct run_info *info = &digest->origins.items[origin].info;
        add_binary(&builder, info->executable, info->build_id, origin);
    }
    vec_for_each (finding, &digest->findings)
        for (size_t side = 0; side < ARRAY_SIZE(finding->race.accesses); side++)
            add_sample(&builder, finding, &finding->race.accesses[side]);
    vec_for_each (binary, &builder.profile.binaries)
        separate_symbols(binary);

    numbering_free(&builder.binaries);
    numbering_free(&builder.places);
    return builder.profile;
}

void profile_free(struct profile *profile)
{
    vec_for_each (binary, &profile->binaries) {
        vec_free(&binary->places);
        vec_free(&binary->symbols);
    }
    vec_for_each (sample, &profile->samples)
        vec_free(&sample->steps);
    vec_free(&profile->binaries);
    vec_free(&profile->places);
    vec_free(&profile->samples);
}

const char *profile_frame_name(const struct frame *frame)
{
    if (frame->function && *frame->function)
        return frame->function;
    AUTO_FREE char *name =
        frame->module ? xasprintf("%s+0x%" PRIx64, basename(frame->module), frame->module_address)
                      : xasprintf("0x%" PRIx64, frame->address);
    return intern(name);
}
