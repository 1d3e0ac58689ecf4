/* A function's name says what its stores are: plain, atomic, or hidden (anything but plain). */
#include <pthread.h>
#include <stdatomic.h>

#include "hidden.h"

struct stats {
    long hits;
    _Atomic int state;
    void *next;
};

int word, other;
long counter;
volatile long spins;
struct stats totals[4];
pthread_mutex_t lock;

void plain_increment(void)
{
    counter++;
}

void plain_member(struct stats *stats)
{
    stats->hits += 1;
}

void plain_beside_atomic_member(void)
{
    totals[2].hits = 7; /* not atomic_store(&totals[2].state, 1); */
}

void plain_over_lines(struct stats *stats, int index)
{
    stats[index].next = // PUBLISH(word, 1);
        NULL;
}

void plain_after_unlock(void)
{
    pthread_mutex_unlock(&lock);
    --counter;
}

void plain_until_stopped(void)
{
    while (!__atomic_load_n(&other, __ATOMIC_RELAXED))
        spins++;
}

void plain_sum(long *sum, long a, long b)
{
    *sum = a + b;
}

void plain_update(long *count)
{
    *count += 3;
}

void hidden_update_in_assembly(void)
{
    __asm__ volatile("incl %0" : "+m"(word));
}

/* The same bytes as its twin. */
void plain_twin(long *cell, long value)
{
    cell[9] = value;
}

static void static_twin(long *cell, long value)
{
    atomic_store_explicit((_Atomic long *)cell + 9, value, memory_order_relaxed);
}

void (*twin_pointer)(long *, long) = static_twin;

// clang-format off
void plain_loop(void)
{
    for (;;) spins++;
}
// clang-format on

void atomic_builtin(int *pointer)
{
    __atomic_store_n(pointer, 1, __ATOMIC_RELAXED);
}

void atomic_standard(struct stats *stats)
{
    atomic_store_explicit(&stats->state, 1, memory_order_release);
}

void atomic_global_member(void)
{
    totals[3].state = 1;
}

void hidden_assigned_member(struct stats *stats)
{
    stats->state = 1;
}

void hidden_function_macro(void)
{
    PUBLISH(word, 2);
}

void hidden_object_macro(void)
{
    RAISE;
}

void plain_constant(struct stats *stats)
{
    stats->hits = LIMIT;
}

void plain_cast_of_call(pthread_mutex_t *mutex)
{
    spins = (long)pthread_mutex_trylock(mutex);
}

void hidden_by_pragma(void)
{
#pragma omp atomic write
    word = 5;
}
