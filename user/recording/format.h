/*
 * What the writer and the reader agree on. docs/recording.md describes the format.
 *
 * Every later release must open these files. Add kinds and keys freely, since readers skip what
 * they do not know, but never reuse or redefine one. The version changes only when an older reader
 * would be misled.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/util.h"

#define RECORDING_MAGIC "\x89RACEW\r\n"
#define RECORDING_VERSION 1
#define RECORDING_MODE 0600 /* its addresses give away the target's memory layout */

/* Integers are little-endian. One zlib stream of records follows, and then perhaps another file. */
struct file_header {
    char magic[sizeof(RECORDING_MAGIC) - 1] NONSTRING;
    uint32_t version;
};

enum record_kind {
    RECORD_RUN = 1,
    RECORD_RACE = 2,
    RECORD_PROGRESS = 3,
    RECORD_SHARED_VARIABLES = 4,
    RECORD_RECHECKS = 5,
    RECORD_SITE_LOG = 6,
};

/* Followed by `size` bytes of fields. */
struct record_header {
    uint32_t size;
    uint32_t kind;
    /* Of the fields. zlib's own checksum comes last, so a file that was cut off has none. */
    uint32_t crc;
};

#define RECORD_MAX_SIZE (UINT32_C(32) << 20)

/* Bounds on the time and memory that reading takes. The writer stops short of them. */
#define RECORDING_MAX_SIZE (UINT64_C(4) << 30)
#define RECORDING_MAX_RACE_BYTES (UINT64_C(256) << 20)
#define RECORDING_MAX_RACES 10000
#define RECORDING_LIMITS "4 GiB inflated, 256 MiB of races or 10000 races"

/* A file that was made to waste time is found out long before 4 GiB. */
#define RECORDING_ANY_RATIO_SIZE (UINT64_C(64) << 20)
#define RECORDING_MAX_RATIO 256
#define RECORDING_RATIO_LIMIT "64 MiB plus 256 times its size"

static inline bool recording_ratio_is_sane(uint64_t inflated, uint64_t compressed)
{
    return inflated <= RECORDING_ANY_RATIO_SIZE + RECORDING_MAX_RATIO * compressed;
}

struct recording_size {
    uint64_t total, of_races;
};

/* Counts one more record. False if that passes a limit. */
static inline bool recording_size_add(struct recording_size *size, uint32_t kind, uint64_t bytes)
{
    size->total += sizeof(struct record_header) + bytes;
    if (kind == RECORD_RACE || kind == RECORD_SHARED_VARIABLES)
        size->of_races += bytes;
    return size->total <= RECORDING_MAX_SIZE && size->of_races <= RECORDING_MAX_RACE_BYTES;
}
