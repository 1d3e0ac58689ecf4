/* Finds the runtime's variables, by reading the code that uses them. */
#include "runtime/go.h"

#include "base/intern.h"
#include "base/util.h"
#include "runtime/code.h"
#include "symbols/go/go_image.h"

/* Decodes the start of a runtime function, up to the first instruction that `wanted` accepts. */
static bool find_instruction(struct image *image, const char *name,
                             bool (*wanted)(const struct instruction *), struct instruction *found,
                             struct instruction *previous)
{
    struct listing code = code_of(image, image_function_named(image, name));
    listing_for_each (step, &code) {
        *previous = *found;
        *found = step;
        if (wanted(found))
            return true;
    }
    return false;
}

static bool is_thread_local(const struct instruction *instruction)
{
    return instruction->thread_local;
}

static bool reads_global(const struct instruction *instruction)
{
    return instruction->reads && instruction->extent.base == RW_IP;
}

/* The linker chooses the offset. In a PIE it is first loaded into a register. */
static int32_t find_tls_offset(struct image *image)
{
    struct instruction load = {0}, previous;
    if (!find_instruction(image, "runtime.morestack", is_thread_local, &load, &previous))
        return 0;
    return load.extent.base == RW_ZERO ? load.extent.displacement : (int32_t)previous.constant;
}

/* gcstopm() begins by checking sched.gcwaiting, which a stripped binary has no symbol for. */
static uint64_t find_gc_waiting(struct image *image)
{
    struct instruction load = {0}, previous;
    if (!find_instruction(image, "runtime.gcstopm", reads_global, &load, &previous))
        return 0;
    return load.address + load.extent.displacement;
}

static bool names_word(const struct listing *code, uint64_t address)
{
    listing_for_each (step, code) {
        if (step.extent.base == RW_IP && step.address + step.extent.displacement == address)
            return true;
    }
    return false;
}

/* allgadd() appends to it, and so uses its three words. */
static uint64_t find_all_goroutines(struct image *image)
{
    struct listing code = code_of(image, image_function_named(image, "runtime.allgadd"));
    listing_for_each (step, &code) {
        uint64_t address = step.address + step.extent.displacement;
        if (reads_global(&step) && names_word(&code, address + 8) &&
            names_word(&code, address + 16))
            return address;
    }
    return 0;
}

static const char *find_runtime_folder(struct image *image)
{
    const struct function *function = image_function_named(image, "runtime.main");
    const char *file = function ? image_function_file(image, function) : NULL;
    if (!file || !strchr(file, '/'))
        return NULL;
    AUTO_FREE char *folder = xstrdup(file);
    strrchr(folder, '/')[1] = '\0';
    return intern(folder);
}

void go_runtime_find(struct image *image, struct go_runtime *runtime)
{
    *runtime = (struct go_runtime){
        .gc_waiting = find_gc_waiting(image),
        .runtime_folder = find_runtime_folder(image),
    };
    struct go_layout layout;
    if (!go_image_layout(image_go(image), &layout))
        return;
    runtime->g_preempt_stop = layout.g_preempt_stop;
    runtime->all_goroutines = find_all_goroutines(image);
    runtime->layout = (struct rw_go){
        .tls_offset = find_tls_offset(image),
        .g_m = layout.g_m,
        .g_status = layout.g_status,
        .g_goid = layout.g_goid,
        .g_gopc = layout.g_gopc,
        .m_curg = layout.m_curg,
    };
}

const char *go_innermost_at(struct image *image, uint64_t address)
{
    frame_vec frames = {0};
    go_image_symbolize(image_go(image), address, &frames);
    const char *name = frames.count ? frames.items->function : NULL;
    vec_free(&frames);
    return name;
}
