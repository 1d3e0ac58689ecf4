/* From the name of a native symbol to the name in the source. */
#pragma once

/*
 * Demangled, and without what changes from build to build: parameter types, Rust's hash, and
 * suffixes such as ".constprop.0". Interned; NULL stays NULL.
 */
const char *readable_name(const char *symbol);
/* A C++ function with its parameters, as in `Cart::add(int) const`; NULL for anything else. */
const char *readable_signature(const char *symbol);
