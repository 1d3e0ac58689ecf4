#include "runtime/native.h"

#include "base/util.h"
#include "runtime/names.h"
#include "symbols/elf/elf_file.h"

static const char *const runtime_libraries[] = {
    "libc.so*",      "libc-2.*",   "libc.musl*", "ld-linux*",    "ld-2.*",       "ld-musl*",
    "libpthread*",   "libdl.*",    "librt.*",    "libm.so*",     "libnss_*",     "libresolv*",
    "libgcc_s*",     "libstdc++*", "libc++*",    "libunwind*",   "libatomic*",   "libgomp*",
    "libomp*",       "libasan*",   "libtsan*",   "libjemalloc*", "libtcmalloc*", "libmimalloc*",
    "libtbbmalloc*", "libffi.*",   NULL,
};

/* The same code where it is linked statically. C reserves the names that start with "__". */
static const char *const runtime_functions[] = {
    "__*",           "_IO_*",      "_int_*",  "_dl_*",      "_Unwind_*", "pthread_*",  "sem_*",
    "malloc*",       "calloc",     "realloc", "free",       "cfree",     "sysmalloc*", "tcache_*",
    "unlink_chunk*", "arena_get*", "je_*",    "_rjem_*",    "tc_*",      "mi_*",       "_mi_*",
    "_ZN8tcmalloc*", "x_cgo_*",    "_cgo_*",  "crosscall*", NULL,
};

/* C++'s, by their mangled names. */
static const char *const standard_library_functions[] = {
    "_ZNSt*", "_ZNKSt*", "_ZSt*", "_ZN9__gnu_cxx*", NULL,
};

/* Rust's, with its test harness and what prints a backtrace. */
static const char *const standard_crates[] = {
    "core",    "alloc",     "std",   "hashbrown",   "panic_unwind",   "test",
    "getopts", "addr2line", "gimli", "miniz_oxide", "rustc_demangle", NULL,
};

/* In either of Rust's manglings, the first crate that is named. */
static bool is_in_standard_crate(const char *name)
{
    char crate[16] = "";
    unsigned length = sizeof(crate) - 1;
    const char *root = starts_with(name, "_R") ? strstr(name, "Cs") : NULL;
    if (root)
        sscanf(root, "Cs%*[0-9a-zA-Z]_%2u%15s", &length, crate);
    else if (strstr(name, "17h") && sscanf(name, "_ZN%*u_$LT$%15[a-z_2]", crate) != 1)
        sscanf(name, "_ZN%2u%15s", &length, crate);
    crate[MIN(length, sizeof(crate) - 1)] = '\0';
    return name_is_in(crate, standard_crates);
}

bool native_is_runtime_library(const struct image *image)
{
    return name_is_in(image_soname(image), runtime_libraries) ||
           name_is_in(basename(image_path(image)), runtime_libraries);
}

enum code_class native_code_class(const struct function *function, bool in_executable)
{
    if (name_is_in(function->name, runtime_functions))
        return CODE_CLASS_RUNTIME;
    if (name_is_in(function->name, standard_library_functions) ||
        is_in_standard_crate(function->name ?: ""))
        return CODE_CLASS_STANDARD_LIBRARY;
    return in_executable ? CODE_CLASS_OWN : CODE_CLASS_DEPENDENCY;
}

const char *native_callee(const struct image *image, uint64_t target)
{
    const struct function *function = image_function_at(image, target);
    if (function)
        return function->start == target ? function->name : NULL;
    return image_import_at(image, target);
}

const char *native_callee_of(const struct image *image, const struct instruction *call,
                             uint64_t bias)
{
    if (call->target)
        return native_callee(image, call->target - bias);
    uint64_t slot = call->address - bias + call->extent.displacement;
    return call->extent.base == RW_IP ? image_import_in_slot(image, slot) : NULL;
}

bool native_allocates(const char *callee)
{
    static const char *const allocators[] = {"malloc", "calloc", "_Znwm", "_Znam", NULL};
    return name_is_in(callee, allocators);
}

bool native_replaces_allocator(const struct image *image)
{
    static const char *const usual[] = {"libc.so.6", "ld-linux*", "libstdc++*", "libc++*", NULL};
    static const char *const freeing[] = {"free", "_ZdlPv", "_ZdaPv", "_ZdlPvSt*", NULL};
    if (name_is_in(image_soname(image), usual))
        return false;
    struct symbol symbol;
    for (struct elf_cursor at = {0}; elf_file_next_symbol(image_file(image), &at, &symbol);) {
        if (symbol.is_defined && name_is_in(symbol.name, freeing))
            return true;
    }
    return false;
}

bool native_is_launcher(const struct image *image)
{
    static const char *const of_threads[] = {
        "pthread_create", "thrd_create",      "_ZNSt6thread15_M_start_thread*",
        "GOMP_parallel*", "__kmpc_fork_call", NULL,
    };
    static const char *const of_processes[] = {
        "fork", "vfork", "daemon", "execl*", "execv*", "posix_spawn*", "system", "popen", NULL,
    };
    bool starts_processes = false;
    struct symbol symbol;
    for (struct elf_cursor at = {0}; elf_file_next_symbol(image_file(image), &at, &symbol);) {
        if (name_is_in(symbol.name, of_threads))
            return false;
        starts_processes |= name_is_in(symbol.name, of_processes);
    }
    return starts_processes;
}

/* Calls that no compiler adds, drops or inlines. One to the program's own code may be pure. */
static bool has_effect(const char *callee)
{
    static const char *const effects[] = {
        "sleep",
        "usleep",
        "nanosleep",
        "clock_nanosleep",
        "sched_yield",
        "poll",
        "select",
        "epoll_wait",
        "accept",
        "accept4",
        "read",
        "write",
        "recv",
        "send",
        "close",
        "pthread_mutex_lock",
        "pthread_mutex_unlock",
        "pthread_cond_*",
        "sem_*",
        NULL,
    };
    return name_is_in(callee, effects);
}

/* Whether the code at `acting` surely has an effect, and that at `returning` surely returns. */
static bool paths_differ(const struct image *image, uint64_t bias, const struct listing *function,
                         uint64_t acting, uint64_t returning)
{
    struct instruction call, end;
    return dataflow_end_of_path(function, acting, &call) && call.flow != FLOW_BRANCH &&
           has_effect(native_callee_of(image, &call, bias)) &&
           dataflow_end_of_path(function, returning, &end) && end.flow == FLOW_STOP &&
           end.changed & REGISTER_BIT(RW_SP);
}

/*
 * An invented load cannot change what the program does, so a load that does is the source's.
 * A branch alone shows nothing: compilers reorder `locked && x`, and unswitch loops on `x`. Nor
 * does storing, passing or returning the value: it may fill the payload of an empty optional.
 */
bool native_load_is_needed(const struct image *image, uint64_t bias, const struct listing *function,
                           const struct instruction *load)
{
    struct load_uses uses = dataflow_uses(function, load);
    if (uses.dereferenced || uses.updated_at)
        return true;
    return uses.tested && (paths_differ(image, bias, function, uses.paths[0], uses.paths[1]) ||
                           paths_differ(image, bias, function, uses.paths[1], uses.paths[0]));
}

/*
 * A compiler invents a load only from an object that the language says is alive as the function
 * begins, such as a reference's. The thread cannot have let go of it before its first call or
 * store.
 */
bool native_load_needs_live_object(const char *name, const struct listing *function,
                                   const struct instruction *load)
{
    if (!name || strchr(name, '.')) /* it may be the cold part of a function */
        return false;
    listing_for_each (step, function) {
        bool is_before = step.address < load->address;
        bool may_release = step.flow == FLOW_CALL || step.formula == FORMULA_SYSTEM_CALL ||
                           (step.writes && step.extent.base != RW_SP);
        bool jumps = step.flow == FLOW_JUMP || step.flow == FLOW_BRANCH;
        bool may_come_back = step.target - function->start >= function->size ||
                             (!is_before && step.target <= load->address);
        if ((is_before && may_release) || (jumps && may_come_back))
            return false;
    }
    return true;
}
