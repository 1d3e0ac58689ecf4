/* The files that the target has mapped as code. */
#pragma once

#include "model/options.h"
#include "policy/site.h"
#include "proc/maps.h"
#include "program/coverage_file.h"
#include "runtime/go.h"
#include "runtime/profile_counters.h"

/* What the catalog knows of one function. */
struct function_entry {
    struct store *stores;
    uint32_t *callees;
    uint32_t store_count, callee_count;
    uint8_t code_class;
    uint8_t hookable_bytes; /* at its start, which get no probe */
    bool scanned;
    bool is_safe;  /* to probe */
    bool promoted; /* to the queue of what probably runs */
    bool seen_running;
    bool is_nearby; /* one that was */
};

/* How far the sweep of a module's functions of one class has come. */
struct sweep {
    uint32_t next;
    uint32_t moved_at; /* in an earlier run, in seconds since 1970; 0 if never */
    bool has_moved;    /* in this one */
};

struct module {
    uint64_t serial;     /* from 1, and never used again, unlike its address, path or inode */
    struct image *image; /* NULL if the file cannot be read */
    struct mapping mapping;
    uint64_t bias;
    bool is_executable;
    bool is_alias; /* of part of another module */
    bool is_runtime_library;
    bool may_probe;
    bool gone; /* unmapped; it stays until none of its stores is probed */
    bool is_partly_writable;
    bool has_no_patching_sign; /* it has been searched for one */
    unsigned probed_stores;
    int watch; /* these two are for sampler/open_counter.h */
    unsigned opens;
    struct go_runtime go;
    struct profile_counters counters;

    const struct function *functions;
    struct function_entry *entries; /* beside `functions`, if `may_probe` */
    size_t function_count;
    uint8_t *patched_pages; /* a flag for each page of the mapping */
    struct sweep sweeps[CODE_CLASS_RUNTIME];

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
/* Says which module may patch or copy the process's code, and what shows it; or NULL. Free it. */
char *modules_find_patcher(const module_vec *modules);

/* Lets each module look for its debug file, when it needs one, in the target and in `folders`. */
void modules_set_debug_search(const module_vec *modules, const struct process *process,
                              const pattern_vec *folders);

/* Fails if the executable itself is not among the modules, or cannot be read. */
struct error *modules_check_executable(const module_vec *modules, const struct process *process);
/* The build id of the executable, as symbols/identity.h has it; NULL if it cannot be read. */
const char *modules_executable_identity(const struct process *process);

/* The readable module at an address in the target, or NULL. */
struct module *modules_at(const module_vec *modules, uint64_t address);
/* The function at an address in the target, or NULL. */
const struct function *module_function_at(const struct module *module, uint64_t address);
/* The call, in link-time addresses, that returns to an address in the target. False if it is none.
 */
bool module_call_before(const struct module *module, uint64_t return_address,
                        struct instruction *call);
