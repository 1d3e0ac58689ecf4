#include "runtime/patching.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/util.h"
#include "runtime/code.h"
#include "runtime/references.h"
#include "x86/origins.h"

#define MAX_WRAPPERS 8
#define MAX_FUNCTIONS_READ 20000

/* A system call, as far as its arguments have been followed. */
struct request {
    struct origins number, rights, flags; /* the third argument, and the fourth */
    unsigned wrappers;
};

struct search {
    const struct image *image;
    bool is_executable;
    uint64_t c_library; /* where it begins in a static program; else UINT64_MAX */
    reference_vec calls;
    unsigned functions_read;
    bool maps_code, moves_mappings;
    struct patching_sign sign;
};

static const struct import {
    const char *name;
    int number; /* -1 if that is its first argument */
} imports[] = {
    {"mprotect", SYS_mprotect}, {"pkey_mprotect", SYS_pkey_mprotect},
    {"mmap", SYS_mmap},         {"mmap64", SYS_mmap},
    {"mremap", SYS_mremap},     {"syscall", -1},
};

static bool may_be(const struct request *request, uint32_t number)
{
    for (unsigned i = 0; i < request->number.constant_count; i++) {
        if (request->number.constants[i] == number)
            return true;
    }
    return false;
}

static bool protects(const struct request *request)
{
    return may_be(request, SYS_mprotect) || may_be(request, SYS_pkey_mprotect);
}

static bool depends_on_callers(const struct request *request)
{
    bool maps = may_be(request, SYS_mmap);
    return request->number.pending.mask ||
           ((maps || protects(request)) && request->rights.pending.mask) ||
           ((maps || may_be(request, SYS_mremap)) && request->flags.pending.mask);
}

/*
 * Only mprotect() is guilty until shown innocent: any program may map a file with rights that it
 * works out. And a library that just maps new memory for code is a JIT, such as PCRE's.
 */
static void judge(struct search *search, struct request request, uint64_t address)
{
    if (search->sign.what || address >= search->c_library)
        return;
    origins_abandon(&request.rights);
    bool executes = origins_known_bits(&request.rights) & PROT_EXEC;
    bool maps_code = may_be(&request, SYS_mmap) && executes;
    uint32_t flags = origins_known_bits(&request.flags);
    search->maps_code |= maps_code;
    search->moves_mappings |= may_be(&request, SYS_mremap) && flags & MREMAP_FIXED;

    const char *what = NULL;
    if (protects(&request) && executes)
        what = "calls mprotect() with PROT_EXEC";
    else if (protects(&request) && request.rights.unknown_bits & PROT_EXEC)
        what = "calls mprotect() with rights that may include PROT_EXEC";
    else if (maps_code && (search->is_executable || flags & MAP_FIXED))
        what = "calls mmap() with PROT_EXEC";
    else if (search->maps_code && search->moves_mappings)
        what = "calls mmap() with PROT_EXEC, and mremap() with MREMAP_FIXED";
    search->sign = (struct patching_sign){what, address};
}

/* The instruction that `site` is in, after decoding its function into `code`; or NULL. */
static const struct instruction *read_function_at(struct search *search, uint64_t site,
                                                  instruction_vec *code)
{
    const struct function *function = image_function_at(search->image, site);
    if (!function || search->sign.what || search->functions_read++ >= MAX_FUNCTIONS_READ)
        return NULL;
    struct listing listing = code_of(search->image, function);
    listing_for_each (instruction, &listing)
        vec_push(code, instruction);
    vec_for_each (instruction, code) {
        if (site - instruction->address < instruction->length)
            return instruction;
    }
    return NULL;
}

static const reference_vec *calls_of(struct search *search)
{
    if (!search->calls.count)
        references_find_calls(search->image, &search->calls);
    return &search->calls;
}

static unsigned follow_callers(struct search *search, uint64_t callee, struct request request);

/* Follows the request from just before `at` to the start of its function, and on to the callers. */
static void follow(struct search *search, const instruction_vec *code, const struct instruction *at,
                   struct request request)
{
    struct origins *arguments[] = {&request.number, &request.rights, &request.flags};
    for (size_t i = 0; i < ARRAY_SIZE(arguments); i++) {
        if (at->flow == FLOW_CALL && arguments[i]->pending.on_stack)
            arguments[i]->pending.offset -= sizeof(uint64_t); /* the return address */
        if (depends_on_callers(&request))
            origins_follow(arguments[i], code, at);
    }
    if (at->address >= search->c_library) /* what it adds for its own ends is no sign */
        request.rights.constant_count = request.rights.unknown_bits = 0;

    bool is_settled = !depends_on_callers(&request);
    if (is_settled || request.wrappers++ == MAX_WRAPPERS ||
        !follow_callers(search, code->items->address, request))
        judge(search, request, at->address);
}

/* Straight through the slot, or through a register that was loaded from it. */
static bool calls_through(const instruction_vec *code, const struct instruction *call,
                          uint64_t slot)
{
    if ((call->flow != FLOW_CALL && call->flow != FLOW_JUMP) || call->target)
        return false;
    if (call->reads)
        return call->extent.base == RW_IP && call->address + call->extent.displacement == slot;
    uint32_t inputs = call->inputs & ~REGISTER_BIT(RW_SP);
    struct origins callee = origins_in_register(inputs ? __builtin_ctz(inputs) : RW_SP);
    origins_follow(&callee, code, call);
    return callee.global == slot;
}

/* These two return how many callers there are. */
static unsigned follow_callers_through(struct search *search, uint64_t slot, struct request request)
{
    unsigned callers = 0;
    reference_vec uses = {0};
    if (slot)
        references_find_data(search->image, slot, &uses);
    uint64_t read_to = 0;
    vec_for_each (use, &uses) {
        instruction_vec code = {0};
        if (use->site >= read_to && read_function_at(search, use->site, &code))
            read_to = instruction_end(vec_last(&code));
        vec_for_each (call, &code) {
            if (calls_through(&code, call, slot)) {
                follow(search, &code, call, request);
                callers++;
            }
        }
        vec_free(&code);
    }
    vec_free(&uses);
    return callers;
}

static unsigned follow_callers(struct search *search, uint64_t callee, struct request request)
{
    const struct function *function = image_function_at(search->image, callee);
    uint64_t slot =
        function && !function->is_go ? image_slot_of_function(search->image, callee) : 0;
    unsigned callers = follow_callers_through(search, slot, request);
    const reference_vec *calls = calls_of(search);
    vec_for_each (call, calls) {
        if (call->target != callee)
            continue;
        instruction_vec code = {0};
        const struct instruction *at = read_function_at(search, call->site, &code);
        if (at && at->target == callee && code.items->address != callee) {
            follow(search, &code, at, request);
            callers++;
        }
        vec_free(&code);
    }
    return callers;
}

static void follow_system_calls(struct search *search)
{
    struct request request = {.number = origins_in_register(RW_AX),
                              .rights = origins_in_register(RW_DX),
                              .flags = origins_in_register(RW_R10)};
    reference_vec found = {0};
    references_find_system_calls(search->image, &found);
    vec_for_each (reference, &found) {
        const struct function *function = image_function_at(search->image, reference->site);
        if (function && function->is_go && !function->is_go_assembly)
            continue;
        instruction_vec code = {0};
        const struct instruction *at = read_function_at(search, reference->site, &code);
        if (at && at->formula == FORMULA_SYSTEM_CALL)
            follow(search, &code, at, request);
        vec_free(&code);
    }
    vec_free(&found);
}

static struct request request_of(const struct import *import)
{
    if (import->number < 0)
        return (struct request){.number = origins_in_register(RW_DI),
                                .rights = origins_in_register(RW_CX),
                                .flags = origins_in_register(RW_R8)};
    return (struct request){.number = {.constants = {import->number}, .constant_count = 1},
                            .rights = origins_in_register(RW_DX),
                            .flags = origins_in_register(RW_CX)};
}

static void follow_import(struct search *search, const struct import *import)
{
    struct request request = request_of(import);
    uint64_t stub = image_stub_of_import(search->image, import->name);
    uint64_t slot = image_slot_of_import(search->image, import->name);
    unsigned calls = (stub ? follow_callers(search, stub, request) : 0) +
                     follow_callers_through(search, slot, request);
    if (!calls)
        judge(search, request, 0);
}

/*
 * A static glibc can make stacks executable and load libraries. It is linked last, and the first of
 * it is __libc_start_main(), which the entry point calls before it halts.
 */
static uint64_t find_c_library(const struct image *image)
{
    const uint8_t halt = 0xf4;
    struct listing start = code_of(image, image_function_at(image, image_entry_point(image)));
    listing_for_each (step, &start) {
        const uint8_t *next = image_bytes(image, instruction_end(&step), 1);
        if (step.flow == FLOW_CALL && next && *next == halt &&
            image_function_at(image, step.target))
            return step.target;
    }
    return UINT64_MAX;
}

static bool has_constant(const struct image *image, const char *text, size_t length)
{
    size_t size;
    const char *constants = image_constants(image, &size);
    return constants && memmem(constants, size, text, length);
}

/* A write to /proc/PID/mem ignores a page's rights. Debuggers' libraries open those of others. */
static bool names_own_memory(const struct image *image)
{
    bool knows_own_pid = image_imports(image, "getpid") || !image_imports(image, "__cxa_finalize");
    size_t size;
    const char *text = image_constants(image, &size);
    if (!text)
        return false;
    const char *end = text + size;
    while ((text = memmem(text, end - text, "/proc/", strlen("/proc/")))) {
        char path[32] = "", process[16];
        int length = 0;
        memcpy(path, text, MIN((size_t)(end - text), sizeof(path) - 1));
        text++;
        if (sscanf(path, "/proc/%15[^/]/mem%n", process, &length) == 1 && length &&
            (!strcmp(process, "self") || !strcmp(process, "thread-self") ||
             (*process == '%' && knows_own_pid)))
            return true;
    }
    return false;
}

struct patching_sign patching_sign_in(const struct image *image, bool is_executable)
{
    if (names_own_memory(image))
        return (struct patching_sign){.what = "names /proc/self/mem"};
    if (image_imports(image, "dlsym") && !image_imports(image, "mprotect") &&
        has_constant(image, "\0mprotect", sizeof("\0mprotect")))
        return (struct patching_sign){.what = "may look up mprotect() by name"};

    struct search search = {
        .image = image,
        .is_executable = is_executable,
        .c_library = is_executable ? find_c_library(image) : UINT64_MAX,
    };
    for (size_t i = 0; i < ARRAY_SIZE(imports); i++) {
        if (image_imports(image, imports[i].name))
            follow_import(&search, &imports[i]);
    }
    follow_system_calls(&search);
    vec_free(&search.calls);
    return search.sign;
}
