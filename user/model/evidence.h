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

/* Why a native write is not known to be plain. A later one says more. */
enum doubt {
    DOUBT_NO_DEBUG_INFO,
    DOUBT_NO_SOURCE,
    DOUBT_STATEMENT, /* it is no ordinary assignment */
    DOUBT_TYPES,     /* its operator may be overloaded */
    DOUBT_FOLDING,
    DOUBT_STATIC_LIBC,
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
    enum doubt doubt; /* if that is unknown */
    enum promise promise;
    /* It may have been made before the other thread came to its own access. */
    bool may_be_first;

    /* For triage only. Each is false when in doubt. */
    bool updates;       /* it is half, or all, of a read-modify-write */
    bool is_multi_word; /* it is part of an access to a value that no one instruction covers */
    bool stores_same_value;
    bool stores_small_constant;
    bool only_tests; /* a read that is compared with a constant */
};
