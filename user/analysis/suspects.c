#include "analysis/suspects.h"

#include "base/util.h"
#include "runtime/code.h"
#include "symbols/names.h"

#define INLINING_CALLERS 8 /* into which a side's function may have gone */

typedef VEC(uint64_t) hash_vec;

static int compare_hashes(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool has_hash(const hash_vec *hashes, uint64_t hash)
{
    return hashes->count &&
           bsearch(&hash, hashes->items, hashes->count, sizeof(hash), compare_hashes);
}

struct clues {
    hash_vec names, files;
    hash_vec starts; /* of functions of this very build */
};

static void add_clues(struct clues *clues, const struct module *module, const frame_vec *stack)
{
    const struct frame *own = stack_own_frame(stack);
    for (const struct frame *frame = stack->items;
         frame <= vec_last(stack) && frame <= own + INLINING_CALLERS; frame++)
        vec_push(&clues->names, function_key_of(frame).name);
    vec_push(&clues->files, function_key_of(own).file);
    const struct function *function = image_function_at(module->image, own->module_address);
    if (function && own->build_id && own->build_id == image_build_id(module->image))
        vec_push(&clues->starts, function->start);
}

static struct clues gather_clues(const race_vec *known, const struct module *module)
{
    struct clues clues = {0};
    vec_for_each (race, known) {
        for (int side = 0; side < 2; side++) {
            if (race->accesses[side].stack.count)
                add_clues(&clues, module, &race->accesses[side].stack);
        }
    }
    vec_sort(&clues.names, compare_hashes);
    vec_sort(&clues.files, compare_hashes);
    vec_sort(&clues.starts, compare_hashes);
    return clues;
}

/* Go's tables give a function's file for next to nothing, and DWARF does not. */
static bool is_suspect(const struct clues *clues, const struct module *module,
                       const struct function *function)
{
    const char *name = function->is_go ? function->name : readable_name(function->name);
    const char *file = function->is_go ? image_function_file(module->image, function) : NULL;
    return has_hash(&clues->starts, function->start) ||
           (name && has_hash(&clues->names, function_key_of_name(name, function->is_go).name)) ||
           (file && has_hash(&clues->files, identity_hash(basename(file))));
}

void suspects_add_function(suspect_vec *suspects, const struct module *module,
                           const struct function *function)
{
    struct listing code = code_of(module->image, function);
    frame_vec frames = {0};
    listing_for_each (step, &code) {
        bool is_on_stack =
            step.extent.base == RW_SP || (function->is_go && step.extent.base == RW_R14);
        if (step.flow != FLOW_CALL && (!(step.reads || step.writes) || is_on_stack))
            continue;
        frames.count = 0;
        image_symbolize(module->image, step.address, false, &frames);
        struct suspect suspect = {step, function, .frame = *stack_own_frame(&frames)};
        suspect.frame.address = step.address + module->bias;
        suspect.key = function_key_of(&suspect.frame);
        vec_push(suspects, suspect);
    }
    vec_free(&frames);
}

suspect_vec suspects_find(const race_vec *known, const struct module *module)
{
    image_symbol_file(module->image); /* a debug file may name its functions */
    struct clues clues = gather_clues(known, module);
    suspect_vec suspects = {0};
    for (size_t number = 0; number < module->code.function_count; number++) {
        if (is_suspect(&clues, module, &module->functions[number]))
            suspects_add_function(&suspects, module, &module->functions[number]);
    }
    vec_free(&clues.names);
    vec_free(&clues.files);
    vec_free(&clues.starts);
    return suspects;
}
