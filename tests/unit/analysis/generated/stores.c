/* Only atomics store to `atomic`, so an instruction's offset tells what it is. C, and C++ too. */
#include "numbered.h"

struct cells {
    long plain[2], count;
    char apart[0x4000];
    long atomic[2];
};

#define LIMIT 8
#define LOAD(cell) __atomic_load_n(&(cell), __ATOMIC_RELAXED)
#define STORE(cell, value) __atomic_store_n(&(cell), value, __ATOMIC_RELAXED)
#define RAISED (STORE(cells->atomic[0], 1), 1)

long (*outside)(long);
struct cells *other_cells;

static inline long inlined(long value)
{
    STORE(other_cells->atomic[0], value);
    return value + 1;
}

__attribute__((always_inline, artificial, nodebug)) static inline long unseen(long value)
{
    STORE(other_cells->atomic[1], value);
    return value + 2;
}

#if __has_include("functions.h")
#include "functions.h"
#endif

int main(void)
{
    return 0;
}
