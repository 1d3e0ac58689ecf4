#include "runtime/go.h"

#include <ctype.h>

#include "base/intern.h"
#include "base/util.h"
#include "runtime/names.h"
#include "symbols/go_image.h"

/* These race on purpose, and Go's own detector does not look inside them either. */
static const char *const runtime_packages[] = {
    "runtime.*",
    "runtime/internal/*",
    "runtime/cgo.*",
    "internal/runtime/*",
    "sync.*",
    "internal/sync.*",
    "internal/bytealg.*",
    "internal/chacha8rand.*",
    "internal/cpu.*",
    "sync/atomic.*",
    NULL,
};

/* The parts of the runtime that touch only what their caller's source line says. */
static const char *const helpers[] = {
    "runtime.memmove",
    "runtime.memclr*",
    "runtime.duff*",
    "runtime.typedmemmove",
    "runtime.typedmemclr",
    "runtime.typedslicecopy",
    "runtime.slicecopy",
    "runtime.growslice",
    "runtime.makeslicecopy",
    "runtime.convT*",
    "runtime.slicebytetostring",
    "runtime.gcWriteBarrier*",
    "runtime.map*",
    "runtime.evacuate*",
    "runtime.growWork*",
    "runtime.hashGrow",
    "internal/runtime/maps.*",
    "sync/atomic.*",
    NULL,
};

/* The first element of each import path in the standard library. */
static const char *const standard_roots[] = {
    "archive",  "bufio",   "bytes",   "cmp",      "compress", "container", "context", "crypto",
    "database", "debug",   "embed",   "encoding", "errors",   "expvar",    "flag",    "fmt",
    "go",       "hash",    "html",    "image",    "index",    "internal",  "io",      "iter",
    "log",      "maps",    "math",    "mime",     "net",      "os",        "path",    "plugin",
    "reflect",  "regexp",  "runtime", "slices",   "sort",     "strconv",   "strings", "sync",
    "syscall",  "testing", "text",    "time",     "type",     "unicode",   "unique",  "vendor",
    "weak",     NULL,
};

/* Decodes the start of a runtime function, up to the first instruction that `wanted` accepts. */
static bool find_instruction(struct image *image, const char *name,
                             bool (*wanted)(const struct instruction *), struct instruction *found,
                             struct instruction *previous)
{
    const struct function *function = image_function_named(image, name);
    const uint8_t *code = function ? image_bytes(image, function->start, function->size) : NULL;
    for (size_t offset = 0; code && offset < function->size; offset += found->length) {
        *previous = *found;
        if (!decode(code + offset, function->size - offset, function->start + offset, found))
            return false;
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
    runtime->layout = (struct rw_go){
        .tls_offset = find_tls_offset(image),
        .g_m = layout.g_m,
        .g_goid = layout.g_goid,
        .g_gopc = layout.g_gopc,
        .m_curg = layout.m_curg,
    };
}

/* PACKAGE.init, PACKAGE.init.N or PACKAGE.map.init.N. A dot in a package's own name is escaped. */
static bool is_initialiser(const char *name)
{
    const char *rest = strchr(strrchr(name, '/') ?: name, '.');
    if (!rest)
        return false;
    rest += starts_with(rest, ".map.") ? strlen(".map") : 0;
    return starts_with(rest, ".init") &&
           rest[strlen(".init") + strspn(rest + strlen(".init"), ".0123456789")] == '\0';
}

enum standing go_standing(const struct function *function)
{
    const char *name = function->name;
    /* Assembly follows no rule that we could lean on: its plain MOV may be an atomic store. */
    if (function->is_go_assembly || name_is_in(name, runtime_packages))
        return STANDING_RUNTIME;
    /* In FIPS mode, this code hashes itself when the program starts. */
    if (starts_with(name, "crypto/internal/fips140"))
        return STANDING_RUNTIME;
    /* An initialiser runs before there is much to race with, and would use up a start-up's holds.
     */
    if (is_initialiser(name))
        return STANDING_STANDARD_LIBRARY;
    if (starts_with(name, "main."))
        return STANDING_OWN;

    size_t length = strcspn(name, "/.:");
    for (const char *const *root = standard_roots; *root; root++) {
        if (**root != *name || strlen(*root) != length || strncmp(name, *root, length) != 0)
            continue;
        /* In go.uber.org/zap, the first element goes on after the dot. */
        bool is_host = name[length] == '.' && name[strcspn(name, "/[(")] == '/';
        return is_host ? STANDING_DEPENDENCY : STANDING_STANDARD_LIBRARY;
    }
    return STANDING_DEPENDENCY;
}

bool go_is_runtime(const struct go_runtime *runtime, const char *function, const char *file)
{
    const char *folder = runtime->runtime_folder;
    return name_is_in(function, runtime_packages) ||
           (file && folder && starts_with(file, folder) && !strchr(file + strlen(folder), '/'));
}

struct call_effect go_call_effect(const char *callee)
{
    static const char *const allocators[] = {"runtime.newobject", "runtime.makeslice",
                                             "runtime.mallocgc*", NULL};
    static const char barrier[] = "runtime.gcWriteBarrier";
    if (name_is_in(callee, allocators))
        return (struct call_effect){.fresh = REGISTER_BIT(RW_AX)};
    if (!callee || !starts_with(callee, barrier))
        return (struct call_effect){0};
    /* Since Go 1.21, a barrier returns room in its processor's buffer. */
    bool returns_buffer = isdigit((unsigned char)callee[strlen(barrier)]);
    return (struct call_effect){returns_buffer ? REGISTER_BIT(RW_R11) : 0, UINT32_MAX};
}

static bool on_one_line(struct image *image, const struct scanned *a, const struct scanned *b)
{
    frame_vec frames = {0};
    go_image_symbolize(image_go(image), a->instruction.address, &frames);
    size_t second = frames.count;
    go_image_symbolize(image_go(image), b->instruction.address, &frames);
    bool same = second && second < frames.count &&
                frames.items[0].file == frames.items[second].file &&
                frames.items[0].line == frames.items[second].line;
    vec_free(&frames);
    return same;
}

/* The end of the stores from `first` on that are in its block and on its line. */
static size_t end_of_line(struct image *image, const struct scanned *stores, size_t first,
                          size_t count)
{
    size_t end = first + 1;
    while (end < count && stores[end].block == stores[first].block &&
           on_one_line(image, &stores[first], &stores[end]))
        end++;
    return end;
}

/*
 * The compiler stores a value's scalar words, tests the write barrier's flag, and stores its
 * pointers. The next few values may share that test, and then all their words come after it.
 */
size_t go_words_of_value(struct image *image, const struct scanned *stores, size_t count)
{
    size_t next_block = 1;
    while (next_block < count && stores[next_block].block == stores[0].block)
        next_block++;
    if (next_block < count && stores[next_block].flag_tests == stores[0].flag_tests + 1 &&
        on_one_line(image, stores, &stores[next_block]))
        return end_of_line(image, stores, next_block, count);
    return stores[0].after_flag_test ? end_of_line(image, stores, 0, count) : 1;
}

/* A call jumps into a row of 16-byte stores through DI, and runs it to its end. */
static bool duff_stores(struct image *image, const struct function *duff, uint64_t target,
                        struct rw_extent *extent)
{
    size_t size = duff->start + duff->size - target;
    const uint8_t *code = image_bytes(image, target, size);
    *extent = extent_at_register(RW_DI, 0);

    struct instruction step;
    for (size_t offset = 0; code && decode(code + offset, size - offset, 0, &step);
         offset += step.length) {
        if (step.writes && !extent->size)
            extent->displacement = step.extent.displacement;
        if (step.writes)
            extent->size += step.extent.size;
    }
    return extent->size > 0;
}

/* Arguments arrive in AX, BX, CX, DI and SI. */
static const struct storing_helper {
    const char *names[4];
    enum rw_register destination, type, counts[2];
    uint16_t size;
} storing_helpers[] = {
    {{"runtime.memmove"}, RW_AX, RW_ZERO, {RW_CX, RW_CX}, 1},
    {{"runtime.memclrNoHeapPointers", "runtime.memclrHasPointers"},
     RW_AX,
     RW_ZERO,
     {RW_BX, RW_BX},
     1},
    {{"runtime.typedmemmove", "runtime.typedmemclr"}, RW_BX, RW_AX, {RW_ZERO, RW_ZERO}, 0},
    {{"runtime.typedslicecopy"}, RW_BX, RW_AX, {RW_CX, RW_SI}, 0},
    /* Any change to a map counts as a write to its length, which every map operation reads. */
    {{"runtime.mapassign*", "runtime.mapdelete*", "runtime.mapclear"},
     RW_BX,
     RW_ZERO,
     {RW_ZERO, RW_ZERO},
     8},
};

bool go_call_stores(struct image *image, uint64_t target, struct rw_extent *extent)
{
    const struct function *callee = image_function_at(image, target);
    if (!callee || !callee->is_go || !starts_with(callee->name, "runtime."))
        return false;
    if (starts_with(callee->name, "runtime.duff"))
        return duff_stores(image, callee, target, extent);
    if (go_image_format(image_go(image)) < 18)
        return false; /* arguments may be on the stack */

    for (size_t i = 0; i < ARRAY_SIZE(storing_helpers); i++) {
        const struct storing_helper *helper = &storing_helpers[i];
        if (!name_is_in(callee->name, helper->names))
            continue;
        *extent = extent_at_register(helper->destination, helper->size);
        extent->type = helper->type;
        extent->counts[0] = helper->counts[0];
        extent->counts[1] = helper->counts[1];
        return true;
    }
    return false;
}

/* What is inlined into a helper is part of it. */
static size_t count_helper_frames(const frame_vec *stack)
{
    size_t count = 0;
    for (size_t i = 0; i < stack->count; i++) {
        if (name_is_in(stack->items[i].function, helpers))
            count = i + 1;
        else if (!stack->items[i].inlined)
            break;
    }
    return count;
}

static enum origin origin_of(const struct go_runtime *runtime, const struct function *function,
                             const struct instruction *instruction, const frame_vec *stack,
                             size_t helper_frames)
{
    if (instruction->nil_check)
        return ORIGIN_NIL_CHECK;
    /* Hashing, comparing and searching read whole words past the end of a short string. */
    if (function->is_go_assembly && !helper_frames && !instruction->writes)
        return ORIGIN_OVER_READ;
    if (helper_frames == stack->count)
        return ORIGIN_UNKNOWN;

    /* Code inlined into the runtime is the runtime's, whatever package it comes from. */
    for (const struct frame *frame = stack->items + helper_frames; frame <= vec_last(stack);
         frame++) {
        if (!frame->function)
            return ORIGIN_UNKNOWN;
        bool is_innermost = frame == stack->items + helper_frames;
        if ((is_innermost || !frame->inlined) &&
            go_is_runtime(runtime, frame->function, frame->file))
            return ORIGIN_RUNTIME;
        if (!frame->inlined)
            break;
    }
    return ORIGIN_SOURCE;
}

size_t go_judge_access(const struct go_runtime *runtime, const struct function *function,
                       const struct instruction *instruction, const frame_vec *stack,
                       struct evidence *evidence)
{
    size_t helper_frames = count_helper_frames(stack);
    evidence->origin = origin_of(runtime, function, instruction, stack, helper_frames);

    /* A barrier reads the old pointer only because its caller is writing a new one. */
    if (starts_with(function->name, "runtime.gcWriteBarrier"))
        evidence->kind = ACCESS_WRITE;

    /* Go's atomic stores are all locked, but its atomic loads are plain moves. */
    if (instruction->locked)
        evidence->atomicity = ATOMICITY_ATOMIC;
    else if (evidence->kind == ACCESS_WRITE && (helper_frames || !function->is_go_assembly))
        evidence->atomicity = ATOMICITY_PLAIN;
    return helper_frames;
}
