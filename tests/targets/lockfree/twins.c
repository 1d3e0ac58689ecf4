/* These are linked ahead of the library, so a linker that folds keeps them. */
#include "cells.h"

void set(long *cell, long value);
void set_privately(long *cell, long value);
void count(long *cell);

NOINLINE void set(long *cell, long value)
{
    *cell = value + 1;
}

NOINLINE void set_privately(long *cell, long value)
{
    *cell = value + 2;
}

NOINLINE void count(long *cell)
{
    *cell += 4;
}

void run_twins(long *cell)
{
    set(cell, *cell);
    set_privately(cell, *cell);
    count(cell);
}
