/* The run that version1.data holds. Neither may change: they stand for the files that users have.
 */
#pragma once

#include "base/clock.h"
#include "model/run.h"

static inline struct frame sample_frame(const char *function, const char *file, uint32_t line)
{
    return (struct frame){
        .function = function,
        .file = file,
        .line = line,
        .module = "/srv/shop",
        .build_id = "5f2c9a01",
        .address = 0x555555400000 + 0x100 * line,
        .module_address = 0x100 * line,
        .function_offset = line + 16,
    };
}

static inline struct race sample_native_race(void)
{
    struct race race = {
        .id = 0xabc,
        .verdict = VERDICT_POSSIBLE,
        .reason = "both may be atomic; rebuild with -g",
        .count = 1,
        .first_seen_ns = 250 * MILLISECOND,
        .last_seen_ns = 250 * MILLISECOND,
        .held_ns = 1500,
        .accesses = {{.kind = ACCESS_WRITE, .address = 0x55555555805c, .size = 4, .thread = 4242},
                     {.kind = ACCESS_WRITE, .address = 0x55555555805c, .size = 4, .thread = 4250}},
    };
    struct access *partner = &race.accesses[0], *held = &race.accesses[1];
    vec_push(&partner->stack, sample_frame("reset", "stats.c", 7));
    vec_push(&held->stack, sample_frame("bump", NULL, 0));
    vec_push(&held->stack, (struct frame){.address = 0x7f0000001000});
    vec_push(&race.sightings, (struct sighting){
                                  .frames = {partner->stack.items[0], held->stack.items[0]},
                                  .accesses = {{.kind = ACCESS_WRITE}, {.kind = ACCESS_WRITE}},
                                  .verdict = VERDICT_POSSIBLE,
                                  .count = 1,
                              });
    return race;
}

static inline struct race sample_go_race(void)
{
    struct race race = {
        .id = 0xfedcba9876543210,
        .verdict = VERDICT_CONFIRMED,
        .count = 12,
        .first_seen_ns = 1300 * MILLISECOND,
        .last_seen_ns = 29 * SECOND,
        .held_ns = 84 * MICROSECOND,
        .accesses = {{.kind = ACCESS_READ,
                      .address = 0xc000012340,
                      .size = 8,
                      .thread = 4242,
                      .goroutine = 1},
                     {.kind = ACCESS_WRITE,
                      .address = 0xc000012340,
                      .size = 16,
                      .thread = 4245,
                      .goroutine = 18,
                      .via = "runtime.memmove",
                      .created_at_sampled = true}},
    };
    struct access *partner = &race.accesses[0], *held = &race.accesses[1];
    vec_push(&partner->stack, sample_frame("main.main", "/src/main.go", 30));
    vec_push(&partner->created_at, sample_frame("runtime.rt0_go", "asm_amd64.s", 1));
    vec_push(&held->stack, sample_frame("main.(*Cart).add", "/src/cart.go", 12));
    held->stack.items[0].inlined = true;
    vec_push(&held->stack, sample_frame("main.serve", "/src/main.go", 41));
    vec_push(&held->created_at, sample_frame("main.main", "/src/main.go", 27));
    vec_push(&race.sightings, (struct sighting){
                                  .frames = {partner->stack.items[0], held->stack.items[0]},
                                  .accesses = {{.kind = ACCESS_READ}, {.kind = ACCESS_WRITE}},
                                  .verdict = VERDICT_CONFIRMED,
                                  .count = 9,
                              });
    vec_push(&race.sightings, (struct sighting){
                                  .frames = {held->stack.items[0], held->stack.items[0]},
                                  .accesses = {{.kind = ACCESS_WRITE}, {.kind = ACCESS_WRITE}},
                                  .verdict = VERDICT_CONFIRMED,
                                  .count = 3,
                              });
    return race;
}

/* Free its races with races_free(). */
static inline struct run sample_run(void)
{
    struct run run = {
        .info =
            {
                .host = "web-1",
                .executable = "/srv/shop",
                .pid = 4242,
                .started_unix_ns = 1700000000 * SECOND,
                .budget = 0.02,
                .max_pause_ns = MILLISECOND,
            },
        .stats =
            {
                .elapsed_ns = 30 * SECOND,
                .threads = 9,
                .modules = 1,
                .functions_known = 5200,
                .functions_scanned = 5100,
                .functions_skipped = 4,
                .stores_known = 10783,
                .stores_probed = 9000,
                .stores_run = 190,
                .stores_shared = 30,
                .stores_held = 28,
                .holds = 640,
                .holds_late = 6,
                .overlaps = 20,
                .events_lost = 2,
                .target_cpu_ns = 50 * SECOND,
                .cost_traps_ns = 300 * MILLISECOND,
                .cost_holds_ns = 400 * MILLISECOND,
                .cost_own_ns = 200 * MILLISECOND,
                .dropped = {[DROP_atomic] = 5, [DROP_nil_check] = 2},
            },
        .complete = true,
    };
    vec_push(&run.races, sample_native_race());
    vec_push(&run.races, sample_go_race());
    return run;
}
