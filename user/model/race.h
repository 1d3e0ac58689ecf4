/* A race as it is recorded and reported. Every string is interned, and NULL when unknown. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "model/identity.h"

#define STACK_MAX_FRAMES 256
#define RACE_MAX_SIGHTINGS 32
#define RACE_MAX_MERGED_SIGHTINGS 128

struct frame {
    const char *function;
    const char *signature; /* a C++ function with its parameters; only for suppressions */
    const char *file;
    const char *module;       /* the path as the target sees it */
    const char *build_id;     /* in hex */
    uint64_t address;         /* in the target; in a caller, the return address */
    uint64_t module_address;  /* `address` as the module was linked: what addr2line takes */
    uint64_t file_offset;     /* of `address` in the module's file; 0 when unknown */
    uint32_t function_size;   /* of the function that was not inlined; 0 when unknown */
    uint32_t function_offset; /* of `address` in the function that was not inlined */
    uint32_t line;            /* 0 when unknown */
    bool inlined;             /* into the next frame */
};

/* Innermost frame first. */
typedef VEC(struct frame) frame_vec;

enum access_kind {
    ACCESS_READ,
    ACCESS_WRITE,
};

/* Data in a module's own segments. */
struct global {
    const char *module; /* NULL for any other data */
    const char *section;
    uint64_t module_address, section_offset;
};

struct access {
    enum access_kind kind;
    uint64_t address;
    uint32_t size;
    uint32_t thread;
    const char *thread_name;
    uint64_t goroutine;      /* 0 when there is none; 1 is the main goroutine */
    const char *via;         /* the helper that touched memory for stack[0], such as memcpy */
    const char *variable;    /* such as `counter` or `conn->stats.hits` */
    const char *source_line; /* the text of stack[0]'s line */
    const char *latest_test; /* the last Go test to have begun */
    struct global global;
    /* If stack[0] had no line: the instructions around it, one to a line, with "=>" at its own. */
    const char *code;
    const char *nearest_symbol; /* if it had no name: the last one before it, and an offset */
    frame_vec stack;
    frame_vec created_at;
    /* The callers in created_at were seen at a later run of the same `go` statement. */
    bool created_at_sampled;
    bool is_volatile;
};

enum verdict {
    VERDICT_POSSIBLE,
    VERDICT_CONFIRMED,
};

/* What a race looks like. race_kind_harm() ranks them. */
enum race_kind {
    RACE_KIND_UNKNOWN,
    RACE_KIND_TORN_VALUE,  /* a value of several words */
    RACE_KIND_LOST_UPDATE, /* a read-modify-write */
    RACE_KIND_FLAG,
    RACE_KIND_SAME_VALUE, /* the store leaves the value as it was */
};

#define RACE_KIND_COUNT (RACE_KIND_SAME_VALUE + 1)

/* One pair of source lines at which a race was seen. */
struct sighting {
    struct frame frames[2];
    /* With `reason` and `held_ns`, of the overlap that gave the verdict. Their stacks are empty. */
    struct access accesses[2];
    enum verdict verdict;
    enum race_kind kind;
    const char *reason;
    int64_t held_ns;
    uint64_t count;
    int64_t first_seen_ns; /* since its run began */
};

struct pending; /* in evidence.h */
void pending_free(struct pending *pending);

/* A run records a bug with several writers in several parts, which a digest makes one. */
struct race {
    uint64_t id; /* shown as 16 hex digits */
    key_vec keys;
    enum verdict verdict;
    enum race_kind kind;                 /* the most harmful that was seen */
    const char *reason;                  /* why it is only possible, and what would settle it */
    uint64_t count;                      /* overlaps */
    int64_t first_seen_ns, last_seen_ns; /* since the run began */
    int64_t held_ns;                     /* how long the hold had lasted when the partner came */
    /* [0] is the partner, which came while [1] was held; reports call [1] "previous". */
    struct access accesses[2];
    VEC(struct sighting) sightings; /* the first is that of `accesses` */
    bool top_frames_only;           /* a report suppressed the overlap whose stacks were recorded */
    struct pending *pending;        /* NULL unless other files could change the verdict */
    /* While recording: its number among the parts with this id, and how often it has changed. */
    uint32_t part, revision;
};

typedef VEC(struct race) race_vec;

/* The same line, in whatever build; without lines, the same instruction of the same build. */
bool frame_same_place(const struct frame *a, const struct frame *b);

/* Without its folder. */
const char *frame_module_name(const struct frame *frame);
/* The innermost frame, or an empty one. */
const struct frame *access_top(const struct access *access);
/*
 * The partner is caught inside a helper such as memcpy, so its stack starts at a return address.
 * The other thread is held before the call.
 */
bool access_starts_at_return(const struct access accesses[2], int side);

const char *access_kind_name(enum access_kind kind);
const char *verdict_name(enum verdict verdict);

/* As in JSON and in recordings. NULL, and any name that is not known, go with RACE_KIND_UNKNOWN. */
const char *race_kind_name(enum race_kind kind);
enum race_kind race_kind_named(const char *name);
/* Greater for a kind that is likelier to do harm. */
unsigned race_kind_harm(enum race_kind kind);
enum race_kind race_kind_worse(enum race_kind a, enum race_kind b);

/* The held side's, else the partner's. */
const char *race_variable(const struct race *race);

/* TestName for a Go test's function, or for a closure in one; else NULL. Interned. */
const char *go_test_named_in(const char *function);
/* The Go test on either side's stacks, or else the last to have begun; or NULL. */
const char *race_test(const struct race *race, bool *is_on_stack);

bool race_is_volatile(const struct race *race);
/* Whether one of its keys is another id that it answers to. */
bool race_is_also_known_as(const struct race *race, const struct identity_key *key);

/* Negative if `a` is the more urgent: confirmed before possible, then the likely harmful. */
int race_compare_urgency(const struct race *a, const struct race *b);

/*
 * Adds another part of the same race, or another run's, and frees `other`. Returns whether its
 * evidence was the better, and has replaced that of `race`.
 */
bool race_merge(struct race *race, struct race *other);

/* Counts come from files, so their sum stops at the top. */
static inline uint64_t count_sum(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}

/* A copy that owns nothing. */
struct access access_without_stacks(const struct access *access);
void access_free(struct access *access);
void race_free(struct race *race);
void races_free(race_vec *races);
