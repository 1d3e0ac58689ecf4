/* The files that the target has mapped as code. */
#pragma once

#include "model/options.h"
#include "policy/site.h"
#include "proc/maps.h"
#include "program/coverage_file.h"
#include "runtime/go.h"
#include "runtime/profile_counters.h"

/* Most loads never get a probe, so little is kept of each until it does. */
struct load {
    uint32_t offset : 30; /* in its function */
    uint32_t in_tight_loop : 1, is_locked : 1;
    uint32_t field;    /* see program/loads.c */
    struct site *site; /* NULL until it is wanted */
};

/* What the scan keeps of one function, beside what it tells the policy. */
struct function_entry {
    struct store *stores; /* one for each of its sites */
    struct load *loads;
    uint64_t locked_call; /* the address of one that leads here under a lock; or 0 */
    uint32_t load_count;
    uint8_t hookable_bytes; /* at its start, which get no probe */
    bool is_safe;           /* to probe */
};

struct module {
    uint64_t serial;     /* from 1, and never used again, unlike its address, path or inode */
    struct image *image; /* NULL if the file cannot be read */
    struct mapping mapping;
    uint64_t bias;
    bool is_executable;
    bool is_alias; /* of part of another module */
    bool is_runtime_library;
    bool replaces_allocator;
    bool may_probe; /* as far as its mapping and its name tell */
    bool gone;      /* unmapped; it stays until none of its stores is probed */
    bool is_partly_writable;
    bool has_no_patching_sign; /* it has been searched for one */
    int watch;                 /* these two are for sampler/open_counter.h */
    unsigned opens;
    struct go_runtime go;
    struct profile_counters counters;

    const struct function *functions;
    size_t function_count;
    /* These two are beside `functions`, if it may be probed. */
    struct function_entry *entries;
    struct code_module code;
    site_vec locks; /* see program/lock_sites.h */

    uint64_t written_fields[512]; /* a bit for the hash of each; see program/loads.c */

    const char *identity; /* these two only with --coverage */
    mark_vec marks;
};

typedef VEC(struct module *) module_vec;

/*
 * Appends the modules that are new, and marks those that are gone. Returns whether any is newly
 * gone. Each run of executable mappings is a module; nearly every file has just one. The files
 * in `put_off`, which may be NULL, are not opened.
 */
bool modules_refresh(module_vec *modules, const struct process *process,
                     const mapping_vec *put_off);
void module_free(struct module *module);
void modules_free(module_vec *modules);

/* Whether glibc's loader has yet to map the C library, as just after an exec. */
bool modules_are_loading(const module_vec *modules);
/* Whether malloc and `new` are surely glibc's, whose blocks have their size in front. */
bool modules_allocate_by_glibc(const module_vec *modules);
/* Says which module may patch or copy the process's code, and what shows it; or NULL. Free it. */
char *modules_find_patcher(const module_vec *modules);

/* Lets each module look for its debug file, when it needs one, in the target and in `folders`. */
void modules_set_debug_search(const module_vec *modules, const struct process *process,
                              const pattern_vec *folders);

/* Fails if the executable itself is not among the modules, or cannot be read. */
struct error *modules_check_executable(const module_vec *modules, const struct process *process);
/* The build id of the executable, as symbols/identity.h has it; NULL if it cannot be read. */
const char *modules_executable_identity(const struct process *process);
/* As native_is_launcher(). */
bool modules_executable_is_launcher(const struct process *process);

/* The readable module at an address in the target, or NULL. */
struct module *modules_at(const module_vec *modules, uint64_t address);
/* The function at an address in the target, or NULL. */
const struct function *module_function_at(const struct module *module, uint64_t address);
/* Whether a function that is not Go's is the C library's, a language runtime's or an allocator's.
 */
bool module_is_native_runtime(const struct module *module, const struct function *function);
/* The function at an address, as the policy knows it. False for code that is not sampled. */
bool modules_sampled_function_at(const module_vec *modules, uint64_t address,
                                 struct function_ref *found);
/*
 * The call, in link-time addresses, that returns to an address in the target. False if it is none.
 */
bool module_call_before(const struct module *module, uint64_t return_address,
                        struct instruction *call);
