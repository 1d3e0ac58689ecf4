#include "program/modules.h"

#include <inttypes.h>

#include "base/util.h"
#include "runtime/native.h"
#include "runtime/patching.h"
#include "symbols/identity.h"
#include "x86/listing.h"

static struct error *open_image(const struct process *process, const struct mapping *mapping,
                                struct module *module)
{
    int fd;
    TRY(maps_open_file(process, mapping, &fd));
    TRY(image_open(fd, mapping->path, &module->image));
    if (image_load_bias(module->image, mapping->start, mapping->file_offset, &module->bias))
        return NULL;
    image_close(module->image);
    module->image = NULL;
    return error_new("%s is not mapped as its program headers say", mapping->path);
}

/*
 * Successive mappings of one load of a file. It may have several segments of code, and mprotect()
 * cuts a mapping for good.
 */
struct span {
    struct mapping whole; /* patchable if any piece is */
    const struct mapping *first;
    bool is_partly_writable;
};

typedef VEC(struct span) span_vec;

static uint64_t place_of_file(const struct mapping *mapping)
{
    return mapping->start - mapping->file_offset;
}

static bool continues(const struct mapping *next, const struct mapping *last)
{
    return mapping_shares_file(next, last) && place_of_file(next) == place_of_file(last);
}

static span_vec join(const mapping_vec *mappings)
{
    span_vec spans = {0};
    vec_for_each (mapping, mappings) {
        if (!spans.count || !continues(mapping, &vec_last(&spans)->whole))
            vec_push(&spans, (struct span){.whole = *mapping, .first = mapping});
        struct span *span = vec_last(&spans);
        span->is_partly_writable |= mapping->patchable != span->whole.patchable;
        span->whole.patchable |= mapping->patchable;
        span->whole.end = mapping->end;
    }
    return spans;
}

static struct module *module_create(const struct mapping *mapping)
{
    static uint64_t created;
    struct module *module = xcalloc(1, sizeof(*module));
    module->serial = ++created;
    module->mapping = *mapping;
    return module;
}

/*
 * V8 maps part of its executable again for each worker. The kernel probes every mapping of a file,
 * so such an alias is there only to identify the code in it.
 */
static struct module *module_alias(const struct module *original, const struct mapping *mapping)
{
    struct module *module = module_create(mapping);
    module->image = image_share(original->image);
    module->bias = original->bias + place_of_file(mapping) - place_of_file(&original->mapping);
    module->functions = image_functions(module->image, &module->function_count);
    module->is_runtime_library = original->is_runtime_library;
    module->go = original->go;
    module->is_alias = true;
    return module;
}

static struct module *module_open(const struct process *process, const struct span *span)
{
    const struct mapping *mapping = &span->whole;
    struct module *module = module_create(mapping);
    module->is_executable = mapping->path == process_executable(process);
    /* Code that cannot be read is left alone, and overlaps in it are counted as unidentified. */
    error_free(open_image(process, span->first, module));
    if (!module->image)
        return module;

    module->functions = image_functions(module->image, &module->function_count);
    module->is_runtime_library = native_is_runtime_library(module->image);
    module->replaces_allocator = native_replaces_allocator(module->image);
    module->may_probe = mapping->patchable && !module->is_runtime_library;
    if (image_go(module->image))
        go_runtime_find(module->image, &module->go);
    if (module->may_probe)
        module->counters = profile_counters_find(module->image);
    return module;
}

void module_free(struct module *module)
{
    struct code_module *code = &module->code;
    for (size_t i = 0; i < code->function_count; i++) {
        free(module->entries[i].stores);
        free(module->entries[i].loads);
        free(code->functions[i].sites);
        free(code->functions[i].callees);
    }
    vec_for_each (load, &code->loads)
        free(*load);
    vec_free(&code->loads);
    vec_for_each (lock, &module->locks)
        free(*lock);
    vec_free(&module->locks);
    free(module->entries);
    free(code->functions);
    free(code->patched_pages);
    vec_free(&code->remembered);
    vec_free(&module->marks);
    image_close(module->image);
    free(module);
}

static bool is_mapped(const struct module *module, const span_vec *spans)
{
    vec_for_each (span, spans) {
        if (mapping_equals(&span->whole, &module->mapping))
            return true;
    }
    return false;
}

static bool is_part_of(const struct mapping *part, const struct mapping *whole)
{
    uint64_t size = part->end - part->start, whole_size = whole->end - whole->start;
    return mapping_shares_file(part, whole) && whole->patchable && size < whole_size &&
           part->file_offset - whole->file_offset <= whole_size - size;
}

static bool is_part_of_another(const struct span *span, const span_vec *spans)
{
    vec_for_each (other, spans) {
        if (is_part_of(&span->whole, &other->whole))
            return true;
    }
    return false;
}

static void follow_span(module_vec *modules, const struct process *process, const struct span *span,
                        const mapping_vec *put_off)
{
    const struct module *original = NULL;
    vec_for_each (each, modules) {
        struct module *module = *each;
        if (!module->gone && mapping_equals(&span->whole, &module->mapping)) {
            module->is_partly_writable |= span->is_partly_writable;
            return;
        }
        if (!module->gone && module->image && is_part_of(&span->whole, &module->mapping))
            original = module;
    }
    if (!original && put_off && maps_have_file(put_off, &span->whole))
        return;
    vec_push(modules, original ? module_alias(original, &span->whole) : module_open(process, span));
    (*vec_last(modules))->is_partly_writable = span->is_partly_writable;
}

bool modules_refresh(module_vec *modules, const struct process *process, const mapping_vec *put_off)
{
    mapping_vec mappings = {0};
    error_free(maps_read_code(process, &mappings));
    span_vec spans = join(&mappings);

    /* A process that is exiting has no mappings, and its last overlaps are still to be judged. */
    bool any_gone = false;
    vec_for_each (module, modules) {
        if (spans.count && !(*module)->gone && !is_mapped(*module, &spans))
            any_gone = (*module)->gone = true;
    }
    for (int parts = false; parts <= true; parts++) {
        vec_for_each (span, &spans) {
            if (is_part_of_another(span, &spans) == parts)
                follow_span(modules, process, span, put_off);
        }
    }
    vec_free(&spans);
    vec_free(&mappings);
    return any_gone;
}

static bool has_soname(const module_vec *modules, const char *prefix)
{
    vec_for_each (module, modules) {
        if ((*module)->is_runtime_library &&
            starts_with(image_soname((*module)->image) ?: "", prefix))
            return true;
    }
    return false;
}

bool modules_are_loading(const module_vec *modules)
{
    return has_soname(modules, "ld-linux") && !has_soname(modules, "libc.so");
}

bool modules_allocate_by_glibc(const module_vec *modules)
{
    bool has_glibc = false;
    vec_for_each (each, modules) {
        const struct module *module = *each;
        if (!module->image || module->replaces_allocator)
            return false;
        has_glibc |= starts_with(image_soname(module->image) ?: "", "libc.so.6");
    }
    return has_glibc;
}

char *modules_find_patcher(const module_vec *modules)
{
    vec_for_each (each, modules) {
        struct module *module = *each;
        const char *path = module->mapping.path;
        if (module->is_partly_writable)
            return xasprintf("some code of %s has been made writable", path);
        if (!module->image || module->is_runtime_library || module->is_alias ||
            module->has_no_patching_sign)
            continue;
        struct patching_sign sign = patching_sign_in(module->image, module->is_executable);
        if (sign.what && sign.address)
            return xasprintf("%s %s, at %#" PRIx64, path, sign.what, sign.address);
        if (sign.what)
            return xasprintf("%s %s", path, sign.what);
        module->has_no_patching_sign = true;
    }
    return NULL;
}

void modules_free(module_vec *modules)
{
    vec_for_each (module, modules)
        module_free(*module);
    vec_free(modules);
}

static int open_in_target(const void *process, const char *path)
{
    return process_open_as_owner(process, path);
}

void modules_set_debug_search(const module_vec *modules, const struct process *process,
                              const pattern_vec *folders)
{
    struct debug_search search = {folders->items, folders->count, open_in_target, process};
    vec_for_each (module, modules) {
        if ((*module)->image)
            image_set_debug_search((*module)->image, &search);
    }
}

struct error *modules_check_executable(const module_vec *modules, const struct process *process)
{
    vec_for_each (module, modules) {
        if ((*module)->is_executable)
            return (*module)->image ? NULL : open_image(process, &(*module)->mapping, *module);
    }
    return error_new("process %d has no code mapped from its executable; it may have just ended",
                     process_pid(process));
}

/* -1 if it cannot be read. */
static int open_executable(const struct process *process)
{
    mapping_vec mappings = {0};
    error_free(maps_read_code(process, &mappings));
    const char *executable = process_executable(process);
    int fd = -1;
    vec_for_each (mapping, &mappings) {
        if (fd < 0 && mapping->path == executable)
            error_free(maps_open_file(process, mapping, &fd));
    }
    vec_free(&mappings);
    return fd;
}

const char *modules_executable_identity(const struct process *process)
{
    AUTO_CLOSE int fd = open_executable(process);
    return fd < 0 ? NULL : identity_of_file(fd);
}

bool modules_executable_is_launcher(const struct process *process)
{
    struct image *image = NULL;
    int fd = open_executable(process);
    if (fd >= 0)
        error_free(image_open(fd, process_executable(process), &image));
    bool is_launcher = image && !image_go(image) && native_is_launcher(image);
    image_close(image);
    return is_launcher;
}

struct module *modules_at(const module_vec *modules, uint64_t address)
{
    vec_for_each (each, modules) {
        struct module *module = *each;
        if (module->image && !module->gone && address >= module->mapping.start &&
            address < module->mapping.end)
            return module;
    }
    return NULL;
}

const struct function *module_function_at(const struct module *module, uint64_t address)
{
    return module ? image_function_at(module->image, address - module->bias) : NULL;
}

bool module_is_native_runtime(const struct module *module, const struct function *function)
{
    return module->is_runtime_library ||
           (function && native_code_class(function, module->is_executable) == CODE_CLASS_RUNTIME);
}

bool modules_sampled_function_at(const module_vec *modules, uint64_t address,
                                 struct function_ref *found)
{
    struct module *module = modules_at(modules, address);
    const struct function *function = module_function_at(module, address);
    if (!function || !module->code.function_count)
        return false;
    *found = (struct function_ref){&module->code, function - module->functions};
    return function_of(*found)->code_class != CODE_CLASS_RUNTIME;
}

bool module_call_before(const struct module *module, uint64_t return_address,
                        struct instruction *call)
{
    const struct function *caller = module_function_at(module, return_address - 1);
    const uint8_t *code = caller ? image_bytes(module->image, caller->start, caller->size) : NULL;
    return code && decode_ending_at(code, caller->start, return_address - module->bias, call) &&
           call->flow == FLOW_CALL;
}
