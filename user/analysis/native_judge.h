/*
 * Judges the program's own native accesses by its debug information and its source. It needs no
 * process, so that a recording is judged again by the same rules.
 */
#pragma once

#include "analysis/naming_global.h"
#include "source/source.h"
#include "x86/listing.h"

struct native_access {
    struct image *image;
    uint64_t image_serial; /* under which answers are remembered; 0 to remember none */
    const char *module;
    struct native_facts facts;
    struct description variable;
    bool may_be_static_libc;
    source_opener *open;
    void *context;

    /* Results. */
    bool is_volatile;
    const char *quote;
};

/* Sets the origin, atomicity and doubt of each side that has an image. The other is judged already.
 */
void native_judge(struct native_access sides[2], struct evidence evidence[2]);

/* Sets the facts about what a load's value leads to. The code is at `bias` from where it was
 * linked. */
void native_note_effect(const struct listing *function, const struct instruction *load,
                        uint64_t bias, struct native_facts *facts);

/* Whether the code alone shows that the source makes a load, or part of it. */
bool native_read_is_needed(const struct image *image, const struct native_facts *facts);
