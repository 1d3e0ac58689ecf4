// Atomic stores behind operators whose code is listed under the line that uses them.
#pragma once

#ifdef __clang__
#define UNSEEN __attribute__((always_inline, nodebug)) inline
#else
#define UNSEEN __attribute__((always_inline, artificial)) inline
#endif

template <class T> struct Relaxed {
    T value;

    UNSEEN void operator=(T to) { __atomic_store_n(&value, to, __ATOMIC_RELAXED); }
    UNSEEN void operator=(const Relaxed &from) { *this = from.value; }
    UNSEEN void operator+=(T step) { *this = __atomic_load_n(&value, __ATOMIC_RELAXED) + step; }
    UNSEEN void operator++(int) { *this += 1; }
};

struct Proxy {
    long *cell;

    UNSEEN void operator=(long to) { __atomic_store_n(cell, to, __ATOMIC_RELEASE); }
};

struct Table {
    long *cells;

    Proxy operator[](int index) { return {cells + index}; }
    Proxy operator*() { return {cells}; }
};

struct Guarded {
    struct Contents {
        long value;
    } contents;
    int lock;

    struct Guard {
        Guarded *owner;

        Contents *operator->() { return &owner->contents; }
        UNSEEN ~Guard() { __atomic_store_n(&owner->lock, 0, __ATOMIC_RELEASE); }
    };

    Guard operator->() { return {this}; }
};

enum class Flags : int { closed = 1 };

UNSEEN void operator|=(Flags &flags, Flags added)
{
    int *word = reinterpret_cast<int *>(&flags);
    __atomic_store_n(word, __atomic_load_n(word, __ATOMIC_RELAXED) | int(added), __ATOMIC_RELAXED);
}

inline long generation;
#define generation (Proxy{&generation})
