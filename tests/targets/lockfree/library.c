/* The part that may be built without debug information, or by another compiler. */
#include "cells.h"

NOINLINE void publish(long *cell, long value)
{
    __atomic_store_n(cell, value + 1, __ATOMIC_RELEASE);
}

/* gold drops its symbol when it folds it. */
static NOINLINE void store(long *cell, long value)
{
    __atomic_store_n(cell, value + 2, __ATOMIC_RELAXED);
}

NOINLINE void publish_privately(long *cell, long value)
{
    store(cell, value);
}

void publish_inlined(long *cell, long value)
{
    __atomic_store_n(cell, value + 3, __ATOMIC_RELAXED);
}

/* LLVM makes one ADD of it. */
NOINLINE void count_lossily(long *cell)
{
    __atomic_store_n(cell, __atomic_load_n(cell, __ATOMIC_RELAXED) + 4, __ATOMIC_RELAXED);
}
