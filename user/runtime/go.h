/* What is known of Go: which code is the runtime's, what it does for callers, and where `g` is. */
#pragma once

#include "abi.h"
#include "model/evidence.h"
#include "symbols/image.h"
#include "x86/scan.h"

struct go_runtime {
    struct rw_go layout;        /* zero if it could not be found */
    uint32_t g_preempt_stop;    /* set in a `g` that the collector waits for */
    uint64_t gc_waiting;        /* link-time address of a flag: the world is being stopped */
    uint64_t all_goroutines;    /* that of a slice of every `g`; 0 if not found */
    const char *runtime_folder; /* of the runtime's sources, with a slash at the end */
};

void go_runtime_find(struct image *image, struct go_runtime *runtime);

/* By the name alone, which is cheap. Some runtime functions bear other packages' names. */
enum code_class go_code_class(const struct function *function);
/* By its name alone. The runtime counts. */
bool go_is_standard(const char *name);
bool go_is_runtime(const struct go_runtime *runtime, const char *function, const char *file);

/* Whether this part of the runtime copies, or works on a map, as its caller's source says. */
bool go_touches_for_caller(const char *function);

struct call_effect go_call_effect(const char *callee);

/* Whether a call to `target` is to a Duff's device, and what that stores to. */
bool go_duff_stores(struct image *image, uint64_t target, struct rw_extent *extent);

/* The name of the function at `address`, which may be inlined; or NULL. */
const char *go_innermost_at(struct image *image, uint64_t address);
/* Whether a call through a register, one of the scan's steps, may be to a hash or a generator. */
bool go_may_call_unshareable(struct image *image, const struct scan *scan,
                             const struct scanned *call);

/* Whether a read is shown not to be atomic. The text of its line may be NULL. */
bool go_read_is_plain(const struct instruction *load, const char *helper, const char *line);

/*
 * Judges an access made by Go code. Returns how many frames at the top of `stack` are helpers that
 * acted for the next one.
 */
size_t go_judge_access(const struct go_runtime *runtime, const struct function *function,
                       const struct instruction *instruction, const frame_vec *stack,
                       struct evidence *evidence);
