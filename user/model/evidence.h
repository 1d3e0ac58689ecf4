/* What is known of code, and of one access, before there is a verdict. */
#pragma once

#include "model/race.h"

/* Whose code a store is in. Races are likeliest in the first, which gets most of the budget. */
enum code_class {
    CODE_CLASS_OWN,
    CODE_CLASS_DEPENDENCY,
    CODE_CLASS_STANDARD_LIBRARY,
    CODE_CLASS_RUNTIME, /* never probed */
};

enum access_origin {
    ORIGIN_UNKNOWN,
    ORIGIN_SOURCE,        /* the program's source makes this access, itself or through a helper */
    ORIGIN_MAYBE_MADE_UP, /* the compiler was free to invent it */
    ORIGIN_RUNTIME,       /* races on purpose, under rules of its own */
    ORIGIN_OVER_READ,     /* touches bytes, or traps on them, without using them */
    ORIGIN_NIL_CHECK,
};

enum atomicity {
    ATOMICITY_UNKNOWN, /* on x86, atomic loads and release stores are plain moves */
    ATOMICITY_PLAIN,
    ATOMICITY_ATOMIC,
};

/* What is sure of a write that a library has yet to make. */
enum promise {
    PROMISE_WRITE, /* it writes, or its contract lets no other thread touch those bytes */
    PROMISE_READ,  /* it may only read them */
    PROMISE_NONE,  /* it may not touch them, or only after it has waited for another thread */
};

struct evidence {
    enum access_kind kind;
    enum access_origin origin;
    enum atomicity atomicity;
    /* What keeps native code from being judged, and what would help. Interned; NULL if nothing. */
    const char *doubt;
    bool lacks_files; /* the doubt is for want of debug information or source */
    enum promise promise;
    bool is_compare_exchange; /* which only reads, if it fails */
    /* It may have been made before the other thread came to its own access. */
    bool may_be_first;

    /* For triage only. Each is false when in doubt. */
    bool updates;       /* it is half, or all, of a read-modify-write */
    bool is_multi_word; /* it is part of an access to a value that no one instruction covers */
    bool stores_same_value;
    bool stores_small_constant;
    bool only_tests; /* a read that is compared with a constant */
};

/* What only the running process can tell of a native access. Addresses are link-time ones. */
struct native_facts {
    uint64_t instruction;
    uint64_t caller; /* if the function returns to the same module, else 0 */
    uint64_t data;   /* if the access is to the module's own data, else 0 */
    uint32_t size;
    bool is_vague; /* these two are of the watched bytes, and the access may be wider */
    /* If `pointed_size` is not 0, that many bytes lie at `offset` from where `base` points. */
    uint64_t offset;
    uint32_t base, pointed_size;
    bool is_update;       /* the one instruction reads and writes */
    bool is_locked;       /* and so atomic */
    bool is_never_atomic; /* as no instruction of its kind is */

    /* Of a read. */
    uint64_t effect; /* the first call, store or branch that surely depends on it, or 0 */
    bool effect_is_call, effect_is_branch;
    bool is_within_write; /* a load may be widened over fields that the source does not read */
    bool is_needed;       /* the code after it would do something else without it */
    bool is_against_free; /* the other side frees the object */
    bool may_fault;       /* for all that a compiler of C can know */
};

struct code_bytes {
    uint64_t address;
    VEC(uint8_t) bytes;
};

/* What it takes to judge an overlap again, where there are debug files and source. */
struct pending {
    struct pending_side {
        struct evidence evidence;
        /* The rest only if the evidence lacks files. A debug file has no code. */
        const char *module, *build_id; /* interned */
        struct native_facts facts;
        struct code_bytes function, call;
    } sides[2];
};
