/* A digest as profilers see it: two samples a race, with stacks of addresses in binaries. */
#pragma once

#include "model/digest.h"

/* An address, with the function there and those that were inlined into it. */
struct place {
    size_t binary;
    uint64_t address;           /* as linked; in a caller, the last byte of the call */
    const struct frame *frames; /* innermost first */
    size_t depth;
};

struct symbol {
    const char *name;
    uint64_t start, end;
};

/* One build of one module. Its addresses are as linked. */
struct binary {
    const char *path;     /* NULL for code in no file, whose addresses are the target's */
    const char *build_id; /* NULL if it has none */
    const struct run_info *seen_in;
    uint64_t start, end;        /* whole pages, around all the places and symbols */
    uint64_t shift;             /* an address less its offset in the file; 0 if not recorded */
    VEC(size_t) places;         /* among the profile's */
    VEC(struct symbol) symbols; /* of the places, in order and apart */
};

struct step {
    size_t place;
    uint64_t bias; /* the address in the target, less the place's */
};

struct sample {
    const struct finding *finding;
    const struct access *access;
    VEC(struct step) steps; /* innermost first */
};

struct profile {
    const struct digest *digest;
    VEC(struct binary) binaries; /* the first is an executable, even if no stack is in it */
    VEC(struct place) places;
    VEC(struct sample) samples;
};

/* The profile points into the digest. */
struct profile profile_of(const struct digest *digest);
void profile_free(struct profile *profile);

/* The function, or failing that where it is. Not yet escaped; interned. */
const char *profile_frame_name(const struct frame *frame);
