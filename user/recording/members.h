/*
 * Splits a file into the recordings that were joined to make it, as by `cat`. Any of them may be
 * cut off, so a member ends where the magic bytes next appear, and not where its own stream says.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Start with `file` set, and the rest zero. It may be a pipe. */
struct members {
    FILE *file;
    uint8_t buffer[16384];
    size_t start, end;
    bool has_begun; /* the current member's own magic is behind us */
};

/*
 * Points to at most `most` further bytes of the current member, until the next call. 0 at its end.
 */
size_t members_take(struct members *members, size_t most, uint8_t **bytes);
/* Skips what is left of the current member. False at the end of the file. */
bool members_advance(struct members *members);
