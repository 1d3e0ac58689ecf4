/*
 * Whether a native instruction is an atomic access in the source, and whether the source makes it
 * at all. On x86 an atomic load or a release store is a plain MOV, so only debug information and
 * the source line can tell.
 */
#pragma once

#include <stdint.h>

#include "model/evidence.h"
#include "source/source_file.h"

struct source_query {
    uint64_t instruction; /* link-time address */
    uint64_t data;        /* link-time address if the access is to this image's data, else 0 */
    uint64_t caller;      /* link-time address if the function returns to this image, else 0 */
    const char *variable; /* as a report names it; or NULL */
    bool is_write;
    bool is_update; /* the one instruction reads as well */
    /* As in struct native_facts. */
    uint64_t effect;
    bool effect_is_call, effect_is_branch, may_fault;
    source_opener *open;
    void *context;
};

/* Why no more is known. Some have a `subject`. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NO_DEBUG_INFO,
    DOUBT_NO_TYPES,
    DOUBT_NO_POSITION,
    DOUBT_NO_SOURCE,    /* the file */
    DOUBT_OTHER_SOURCE, /* the file, which has changed */
    DOUBT_MACRO,        /* its name */
    DOUBT_PRAGMA,
    DOUBT_ASSEMBLY,
    DOUBT_STATEMENT, /* it is no assignment */
    DOUBT_TYPES,     /* its operator may be overloaded */
    DOUBT_FOLDING,
};

struct source_finding {
    enum atomicity atomicity;
    enum doubt doubt;     /* if that is unknown */
    const char *subject;  /* interned, or NULL */
    const char *quote;    /* the line; interned, or NULL */
    bool is_volatile;     /* by the way in which it is made, whatever the variable's type */
    bool is_surely_read;  /* no compiler has moved the load ahead of a guard */
    bool may_be_merged;   /* the plain load may stand for an atomic one too */
    bool may_be_invented; /* the compiler had leave to store where the source does not */
};

struct source_finding source_examine(struct image *image, const struct source_query *query);
