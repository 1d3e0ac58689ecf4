#include <atomic>
#include <sched.h>
#include <unistd.h>

#include "../../unit/symbols/native/hidden.hh"
#include "cells.h"

#define PUBLISH(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

// With LTO, its operator is the library's code.
struct Published {
    long cell;

    UNSEEN void operator=(long value) { publish_inlined(&cell, value); }
};

struct Cells {
    long library[3];
    Published published;
    std::atomic<long> standard;
    Relaxed<long> last, hits;
    long behind_proxy, behind_macro, merged;
    long unused[RACY - 10];
    long served, latest;

    NOINLINE void serve()
    {
        served += 11;
    }
};

const int correct_count = 10, racy_count = 2;
volatile bool is_shared = true;

static NOINLINE void use_operators(Cells *cells, long value)
{
    cells->published = value;
    cells->standard.store(value + 5, std::memory_order_relaxed);
    cells->last = value + 6;
    cells->hits += 7;
    Table table{&cells->behind_proxy};
    table[0] = value + 8;
}

static NOINLINE void use_macro(Cells *cells, long value)
{
    PUBLISH(cells->behind_macro, value + 9);
}

// LLVM merges the two stores.
static NOINLINE void end_alike(long *cell, long value)
{
    if (!is_shared) {
        sched_yield();
        *cell = value;
    } else {
        getppid();
        getpid();
        __atomic_store_n(cell, value, __ATOMIC_RELAXED);
    }
}

static NOINLINE void note(Cells *cells, long value)
{
    cells->latest = value + 12;
}

void step(long *words, long value)
{
    Cells *cells = reinterpret_cast<Cells *>(words);
    publish(&cells->library[0], value);
    publish_privately(&cells->library[1], value);
    count_lossily(&cells->library[2]);
    use_operators(cells, value);
    use_macro(cells, value);
    cells->serve();
    note(cells, value);
    end_alike(&cells->merged, value);
}
