/* Atomic stores that do not look it where they are used. */
#pragma once

extern int word, other;

#define PUBLISH(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define RAISE __atomic_store_n(&word, 1, __ATOMIC_RELAXED)
#define LIMIT 8
