#include "analysis/rejudge.h"

#include "analysis/naming.h"
#include "analysis/naming_flow.h"
#include "analysis/race_keys.h"
#include "base/util.h"
#include "runtime/native.h"
#include "runtime/profile_counters.h"
#include "symbols/folding.h"

/* Of a function that is too long to trace a pointer in: the instruction, and a fence after it. */
#define WINDOW_BYTES 32

static struct code_bytes copy_code(const struct image *image, uint64_t address, size_t size)
{
    struct listing code = code_at(image, address, size);
    struct code_bytes copy = {.address = address};
    for (size_t i = 0; i < code.size; i++)
        vec_push(&copy.bytes, code.bytes[i]);
    return copy;
}

static void keep_side(const struct native_access *access, struct pending_side *side)
{
    const struct image *image = access->image;
    uint64_t instruction = access->facts.instruction;
    const struct function *function = image_function_at(image, instruction);
    side->module = access->module;
    side->build_id = image_build_id(image);
    side->facts = access->facts;
    side->function =
        function->size <= BODY_MAX_BYTES
            ? copy_code(image, function->start, function->size)
            : copy_code(image, instruction,
                        MIN(WINDOW_BYTES, function->start + function->size - instruction));
    side->call = copy_code(image, access->facts.caller - CALL_BYTES, CALL_BYTES);
}

struct pending *rejudge_prepare(const struct native_access sides[2],
                                const struct evidence evidence[2])
{
    if (!evidence[0].lacks_files && !evidence[1].lacks_files)
        return NULL;
    struct pending *pending = xcalloc(1, sizeof(*pending));
    for (int side = 0; side < 2; side++) {
        pending->sides[side].evidence = evidence[side];
        if (evidence[side].lacks_files)
            keep_side(&sides[side], &pending->sides[side]);
    }
    return pending;
}

/* Both sides may be in one image. */
static void lend_code(struct image *image, const struct pending *pending, const char *build_id)
{
    struct segment pieces[4];
    size_t count = 0;
    for (int side = 0; pending && side < 2; side++) {
        const struct pending_side *kept = &pending->sides[side];
        const struct code_bytes *codes[] = {&kept->function, &kept->call};
        for (size_t i = 0; kept->build_id == build_id && i < ARRAY_SIZE(codes); i++)
            pieces[count++] = (struct segment){codes[i]->address, codes[i]->bytes.items,
                                               codes[i]->bytes.count, .executable = true};
    }
    image_lend_code(image, pieces, count);
}

/* What only the symbols show. A copy is its caller's, who was not looked for, so its evidence
 * stands. */
static bool judge_runtime(const struct image *image, const struct function *function,
                          const struct native_facts *facts, struct evidence *evidence)
{
    bool is_counter =
        facts->data && !facts->pointed_size && profile_counters_find(image).size == facts->size;
    if (!is_counter && native_code_class(function, true) != CODE_CLASS_RUNTIME)
        return false;
    if (is_counter || !strstr(function->name, "mem"))
        evidence->origin = ORIGIN_RUNTIME;
    return true;
}

static void take_result(struct race *race, const struct native_access natives[2],
                        struct judgement judgement)
{
    struct key_clues clues[2] = {0};
    for (int side = 0; side < 2; side++) {
        struct access *access = &race->accesses[side];
        clues[side].variable = natives[side].variable;
        access->variable = natives[side].variable.name ?: access->variable;
        access->source_line = natives[side].quote ?: access->source_line;
        access->is_volatile |= natives[side].is_volatile;
    }
    race_keys_add_late(race, clues);
    race->verdict = judgement.verdict;
    race->reason = judgement.reason;
    if (!race->sightings.count)
        return;
    struct sighting *sighting = race->sightings.items;
    sighting->verdict = judgement.verdict;
    sighting->reason = judgement.reason;
    for (int side = 0; side < 2; side++)
        sighting->accesses[side] = access_without_stacks(&race->accesses[side]);
}

struct judgement rejudge(struct race *race, struct image *const images[2], source_opener *open,
                         void *context)
{
    struct native_access natives[2] = {0};
    struct evidence evidence[2];
    for (int side = 0; side < 2; side++) {
        const struct pending_side *kept = &race->pending->sides[side];
        struct image *image = kept->evidence.lacks_files ? images[side] : NULL;
        const struct function *function =
            image ? image_function_at(image, kept->facts.instruction) : NULL;
        evidence[side] = kept->evidence;
        if (!function || kept->facts.base >= RW_IP ||
            judge_runtime(image, function, &kept->facts, &evidence[side]))
            continue;
        lend_code(image, race->pending, kept->build_id);
        natives[side] = (struct native_access){
            .image = image,
            .module = kept->module ?: "its module",
            .facts = kept->facts,
            .variable = naming_recorded(image, &kept->facts),
            .open = open,
            .context = context,
        };
    }
    native_judge(natives, evidence);
    for (int side = 0; side < 2; side++) {
        if (natives[side].image)
            lend_code(natives[side].image, NULL, NULL);
    }
    struct judgement judgement = judge(&evidence[0], &evidence[1]);
    if (!judgement.dropped)
        take_result(race, natives, judgement);
    return judgement;
}
