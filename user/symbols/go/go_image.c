#include "symbols/go/go_image.h"

#include "base/intern.h"
#include "base/memory.h"
#include "base/util.h"
#include "symbols/go/go_inline.h"
#include "symbols/go/go_reflect.h"

struct go_image {
    struct go_module module;
    struct go_inlining inlining;
};

struct go_image *go_image_open(const struct go_source *source)
{
    struct go_image *go = xcalloc(1, sizeof(*go));
    if (!go_module_open(&go->module, source)) {
        go_image_close(go);
        return NULL;
    }
    go->inlining = go_inlining_find(&go->module);
    return go;
}

void go_image_close(struct go_image *go)
{
    if (!go)
        return;
    go_module_close(&go->module);
    free(go);
}

int go_image_format(const struct go_image *go)
{
    return go->module.format;
}

void go_image_coverage_counters(const struct go_image *go, uint64_t *start, uint64_t *end)
{
    go_module_coverage_counters(&go->module, start, end);
}

size_t go_image_function_count(const struct go_image *go)
{
    return go->module.function_count;
}

static bool is_assembly(const struct go_func *func)
{
    if (func->flags & GO_FUNC_ASSEMBLY)
        return true;
    const char *file = go_func_file(func, 0);
    return file && ends_with(file, ".s");
}

bool go_image_function(const struct go_image *go, size_t index, struct function *function)
{
    struct go_func func;
    if (!go_func_read(&go->module, index, &func))
        return false;
    *function = (struct function){
        .start = func.start,
        .size = func.size,
        .is_go = true,
        .is_go_assembly = is_assembly(&func),
        .name = func.name,
    };
    return true;
}

/* Go prints type arguments as "[...]". Older formats hold names as they are printed. */
static const char *printed_name(const struct go_module *module, const char *name)
{
    const char *open = name && module->format >= GO_FORMAT_20 ? strchr(name, '[') : NULL;
    const char *close = open ? strrchr(open, ']') : NULL;
    if (!close)
        return intern(name);
    AUTO_FREE char *shortened = xasprintf("%.*s[...%s", (int)(open - name), name, close);
    return intern(shortened);
}

static struct frame frame_at(const struct go_func *func, uint32_t offset, const char *name,
                             bool inlined)
{
    int32_t line = go_func_value(func, func->line_table, offset);
    return (struct frame){
        .function = printed_name(func->module, name),
        .file = intern(go_func_file(func, offset)),
        .line = MAX(line, 0),
        .inlined = inlined,
    };
}

bool go_image_symbolize(const struct go_image *go, uint64_t address, frame_vec *frames)
{
    struct go_func func;
    if (!go_func_at(&go->module, address, &func))
        return false;

    uint32_t offset = address - func.start;
    struct go_inlined_call call;
    for (size_t depth = 1; go_inlined_call_at(&go->inlining, &func, offset, &call); depth++) {
        if (!call.name || depth == STACK_MAX_FRAMES) {
            /* The line belongs to some callee, and which line called that is unknown. */
            vec_push(frames, frame_at(&func, offset, call.name, true));
            vec_push(frames, (struct frame){.function = printed_name(&go->module, func.name)});
            return true;
        }
        if (!call.is_wrapper)
            vec_push(frames, frame_at(&func, offset, call.name, true));
        offset = call.site;
    }
    vec_push(frames, frame_at(&func, offset, func.name, false));
    return true;
}

bool go_image_frame_size(const struct go_image *go, uint64_t address, uint32_t *size)
{
    struct go_func func;
    if (!go_func_at(&go->module, address, &func) || func.flags & GO_FUNC_WRITES_SP)
        return false;
    int32_t value = go_func_value(&func, func.sp_table, address - func.start);
    if (value < 0)
        return false;
    *size = value;
    return true;
}

bool go_image_layout(const struct go_image *go, struct go_layout *layout)
{
    return go_reflect_layout(&go->module, layout);
}
