/* Correct threads that free each other's blocks, whose neighbours are in use all the while. */
#include "target.h"

#define THREADS 4
#define SHELF 16

struct block {
    size_t size; /* as another allocator's neighbour, it looks like the header of a glibc chunk */
    char text[];
};

static struct block *_Atomic shelf[SHELF];

static NOINLINE void fill(struct block *block, size_t size)
{
    block->size = size;
    snprintf(block->text, size - sizeof(*block), "%zu", size);
    memcpy((char *)block + size - sizeof(size), &size, sizeof(size));
}

static NOINLINE void check(const struct block *block)
{
    require(strtoul(block->text, NULL, 10) == block->size, "a block has changed");
}

static NOINLINE void recycle(uint64_t *seed)
{
    size_t size = 32 + random_next(seed) % 4 * 16;
    struct block *block = malloc(size);
    require(block, "out of memory");
    fill(block, size);
    block = atomic_exchange(&shelf[random_next(seed) % SHELF], block);
    if (!block)
        return;
    check(block);
    if (random_next(seed) % 4 == 0) {
        struct block *larger = realloc(block, 2 * block->size);
        require(larger, "out of memory");
        check(block = larger);
    }
    free(block);
}

static void *work(void *argument)
{
    for (uint64_t seed = (uintptr_t)argument; running(); pause_about(200 * MICROSECOND)) {
        for (int i = 0; i < 20; i++)
            recycle(&seed);
    }
    return NULL;
}

int main(void)
{
    target_init();
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = spawn(work, i + 1);
    announce_ready();
    join_all(threads, THREADS);
    return 0;
}
