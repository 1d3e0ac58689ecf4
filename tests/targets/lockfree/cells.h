/* What the parts of a lock-free program give one another, in whatever language. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#define NOINLINE __attribute__((noinline))

/* Cells from 0 on are only ever accessed atomically. Those from RACY on are raced for. */
enum {
    RACY = 32
};
extern const int correct_count, racy_count;

void drive(void);
void step(long *cells, long value);

/* Atomic stores in a library, and plain ones with the same instructions, on unshared memory. */
void publish(long *cell, long value);
void publish_privately(long *cell, long value);
void publish_inlined(long *cell, long value);
void count_lossily(long *cell);
void run_twins(long *cell);

#ifdef __cplusplus
}
#endif
