/* The BPF programs, loaded, and the memory that they share with the loader. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "abi.h"
#include "base/error.h"

/* Plain accesses would let the compiler reorder or tear what the programs read meanwhile. */
#define SHARED_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define SHARED_STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_SEQ_CST)

/* The guard may still be answering an alarm from its last use. */
static inline void hit_limit_grant(struct rw_hit_limit *hit_limit, uint32_t hits)
{
    SHARED_STORE(hit_limit->hits, 0);
    SHARED_STORE(hit_limit->passed_ns, 0);
    SHARED_STORE(hit_limit->limit, hits);
}

struct programs {
    struct rw_shared *shared;
    struct rw_site *sites; /* RW_BATCH_SITES for each batch */
    int on_store, on_timer, on_slot[RW_SLOTS];
    int site_numbers, go_methods, events, alarms, doorbells[RW_SLOTS][2];
    struct racewatch_bpf *skeleton;
};

/* Loading attaches nothing. */
/* Verifying a program takes milliseconds, so only the first `slots` slots get one. */
struct error *programs_load(unsigned slots, struct programs **loaded);
void programs_unload(struct programs *programs);

void programs_add_go_method(const struct programs *programs, uint64_t address,
                            const struct rw_extent *written);
/* For a target that has executed another program. */
void programs_forget_go_methods(const struct programs *programs);

/* Fails once a program has found that it cannot run safely on this kernel. */
struct error *programs_check(const struct programs *programs);
