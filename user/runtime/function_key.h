/*
 * Tells a function again in another build, or as another tool has printed it. Names differ in their
 * type arguments and parameters, in how much of their scope they have, and in how closures are
 * numbered.
 */
#pragma once

#include "model/race.h"

/* Hashes, each 0 where there is nothing. */
struct function_key {
    uint64_t name;  /* its last part, or that of the function that a Go closure is in */
    uint64_t scope; /* the part before */
    uint64_t package, file;
    bool is_anonymous; /* only its file tells it from many others */
};

/* Of a name alone, whose `name` is then all that counts. */
struct function_key function_key_of_name(const char *name, bool is_go);
/* Code that has no name is known only by its address, in the same build. */
struct function_key function_key_of(const struct frame *frame);
bool function_keys_match(const struct function_key *a, const struct function_key *b);

/* A standard library's, or a sanitizer's. */
bool frame_is_in_library(const struct frame *frame);
/* The innermost that is not, or else the first. The stack must not be empty. */
const struct frame *stack_own_frame(const frame_vec *stack);
/* Some releases of Go's detector leave out the function that calls sync/atomic. */
bool stack_may_lack_own_frame(const frame_vec *stack);
