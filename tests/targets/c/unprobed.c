/*
 * Races whose write cannot take a probe. It needs AVX.
 *
 *     unprobed racy|correct vector|string|atomic|release
 *     unprobed racy atomics|merged|exchange    all correct, although they take no lock
 */
#include "actors.h"

struct backend {
    long weight;
};

struct backend backends[2], *routes[64], *chosen, *_Atomic typed_choice = backends;
static atomic_long sink;

void set_routes(struct backend **to, struct backend *backend);
__attribute__((target("avx2"))) NOINLINE void set_routes(struct backend **to,
                                                         struct backend *backend)
{
    typedef uintptr_t vector __attribute__((vector_size(32), aligned(8), may_alias));
    vector *fours = (vector *)to;
    fours[9] = fours[10] = (vector){0} + (uintptr_t)(backend + 1); /* race: vector */
}

static void route_to_second(void)
{
    set_routes(routes, backends);
}

#define FILL(to, count, value) \
    __asm__ volatile("rep stosq" : "+D"(to), "+c"(count) : "a"(value) : "memory")

static NOINLINE void route_to_first(void)
{
    void *to = routes;
    size_t count = ARRAY_SIZE(routes);
    FILL(to, count, backends); /* race: string */
}

static NOINLINE void follow_route(void)
{
    sink += routes[41]->weight; /* race: route */
}

static NOINLINE void swap_choice(void)
{
    static unsigned turn;
    __atomic_store_n(&chosen, &backends[turn++ % 2], __ATOMIC_SEQ_CST); /* race: atomic */
    typed_choice = &backends[turn++ % 2];
}

static NOINLINE void publish_choice(void)
{
    static unsigned turn;
    __atomic_store_n(&chosen, &backends[turn++ % 2], __ATOMIC_RELEASE); /* race: release */
}

long chosen_weight(void);
NOINLINE long chosen_weight(void)
{
    return chosen->weight; /* race: choice */
}

static void read_plainly(void)
{
    sink += chosen_weight();
}

#define READ_ONCE(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)

long typed_weight(void);
NOINLINE long typed_weight(void)
{
    return typed_choice->weight;
}

static NOINLINE void read_atomically(void)
{
    const struct backend *backend = __atomic_load_n(&chosen, __ATOMIC_ACQUIRE);
    long first = 1, second = 2, third = 3;
    first += backend->weight;
    second += READ_ONCE(chosen)->weight;
    third += typed_weight();
    sink += first + second + third;
}

static inline const struct backend *choice(void)
{
    return __atomic_load_n(&chosen, __ATOMIC_RELAXED);
}

/* gcc makes one load of the two. */
long weight_if(bool is_alone);
NOINLINE long weight_if(bool is_alone)
{
    const struct backend *backend;
    if (is_alone)
        backend = chosen;
    else
        backend = choice();
    return backend->weight;
}

static void read_either_way(void)
{
    sink += weight_if(sink < 0);
}

/* It always fails, and so only reads. */
static NOINLINE void choose_if_none(void)
{
    __sync_bool_compare_and_swap(&chosen, NULL, backends);
}

int main(int argc, char **argv)
{
    static const struct shape shapes[] = {
        {"vector", {{route_to_second, 10 * MILLISECOND}, {follow_route, MILLISECOND}}},
        {"string", {{route_to_first, 10 * MILLISECOND}, {follow_route, MILLISECOND}}},
        {"atomic", {{swap_choice, 10 * MILLISECOND}, {read_plainly, MILLISECOND}}},
        {"release", {{publish_choice, 10 * MILLISECOND}, {read_plainly, MILLISECOND}}},
        {"atomics", {{swap_choice, MILLISECOND}, {read_atomically, 100 * MICROSECOND}}},
        {"merged", {{swap_choice, MILLISECOND}, {read_either_way, 100 * MICROSECOND}}},
        {"exchange", {{choose_if_none, 100 * MICROSECOND}, {read_plainly, MILLISECOND}}},
    };
    target_init();
    route_to_first();
    publish_choice();
    return run_shape(shapes, ARRAY_SIZE(shapes), argc, argv);
}
