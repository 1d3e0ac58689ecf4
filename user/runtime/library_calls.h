/*
 * The calls into a library that count as their caller's write. Such a call is held before it
 * begins, so no probe goes in the library, and no thread stops with an object half changed.
 */
#pragma once

#include "model/evidence.h"
#include "symbols/image.h"
#include "x86/decode.h"

/* A function of Go's runtime that must not touch the bytes of a held call. */
struct rival {
    const char *function, *operation;
    /* One that writes counts only if it leaves them other than zero; the call is then a read. */
    enum access_kind kind;
};

struct library_call {
    const char *const *names; /* as for fnmatch(); ends in NULL */
    struct rw_extent extent;  /* by the registers at the call */
    const char *operation;    /* as a report names it; NULL for the function's own name */
    enum promise promise;
    /* It reads no more than it is asked to, unlike a search for a string's end. */
    bool is_copy;
    bool is_per_caller;        /* Go's library is sampled itself, so its own calls are left out */
    const struct rival *rival; /* if set, it races with nothing else */
};

static inline bool library_call_frees(const struct library_call *call)
{
    return call && call->extent.rule == RW_HEAP_BLOCK;
}

/* What is known of an instruction of `caller`, at `bias` from where it was linked; or NULL. */
const struct library_call *library_call_at(const struct image *image, const struct function *caller,
                                           const struct instruction *call, uint64_t bias);

const struct library_call *native_call_named(const char *callee);
const struct library_call *go_call_named(const char *callee);
/* Only those that are held when they are called through an interface, too. */
const struct library_call *go_method_named(const char *name);

bool go_passes_in_registers(const struct image *image);
bool go_is_rival(const char *function);
/* Whether it is C++'s own code for a string or a container, which touches only its caller's. */
bool native_is_container_code(const char *function);
