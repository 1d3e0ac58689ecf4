/* From the name of a native symbol to the name in the source. */
#pragma once

/*
 * Demangled, and without what changes from build to build: parameter types, Rust's hash, and
 * suffixes such as ".constprop.0". Interned; NULL stays NULL.
 */
const char *readable_name(const char *symbol);
