/*
 * What makes two sightings the same bug: a function of the program's own that writes in both, or
 * the variable. A sampler sees only some of a bug's writers in each run, so races are matched by
 * these keys, and the id is only a name for them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum key_kind {
    /* Races that have one of these in common are the same. */
    KEY_WRITER,
    KEY_OBJECT,  /* a variable, or a field of a type, by its name */
    KEY_GLOBAL,  /* one that stripped code writes */
    KEY_LINK,    /* an array's element, or a name that came after the id was given */
    KEY_ADDRESS, /* with a function that used it; it means nothing outside its recording */

    /* These tell apart races that have only a writer in common. */
    KEY_FILE,  /* its source file */
    KEY_WHOLE, /* the global, or the type, that an object is part of */
    KEY_PAIR,  /* of the functions that met at one */

    KEY_ID, /* that the race has, or would have had from an earlier release or with less seen */
    KEY_KIND_COUNT,
};

#define IDENTITY_MAX_KEYS 64 /* of each kind */

struct identity_key {
    enum key_kind kind;
    uint64_t hash;
};

/* In order of kind, and then of hash. */
typedef VEC(struct identity_key) key_vec;

uint64_t identity_hash(const char *text);

/* Each returns whether anything was new. */
bool identity_add(key_vec *keys, enum key_kind kind, uint64_t hash);
bool identity_merge(key_vec *keys, const key_vec *other);

/* There is always room for this one. */
void identity_add_own_id(key_vec *keys, uint64_t id);

/* Recordings of the first release have only an id for each race. */
bool identity_is_only_id(const key_vec *keys);
/* Unless it is only an id. */
uint64_t identity_id(const key_vec *keys);
/* What tells it from another bug of that id, or 0. */
uint64_t identity_distinction(const key_vec *keys);

/* Whether a key that makes races the same is in both. */
bool identities_meet(const key_vec *a, const key_vec *b);
bool identities_match(const key_vec *a, const key_vec *b, bool programs_differ);
