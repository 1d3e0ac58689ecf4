/* What is known of C, C++ and Rust programs, and of the C library under them. */
#pragma once

#include "model/evidence.h"
#include "symbols/image.h"
#include "x86/dataflow.h"

/* The C library, the loader, a language's runtime or an allocator: code that races on purpose. */
bool native_is_runtime_library(const struct image *image);
enum code_class native_code_class(const struct function *function, bool in_executable);

/* The name of the function that a call to `target` reaches, through the PLT too; or NULL. */
const char *native_callee(const struct image *image, uint64_t target);
/* The same for a call or a jump, which may also go straight through the GOT. */
const char *native_callee_of(const struct image *image, const struct instruction *call,
                             uint64_t bias);
bool native_allocates(const char *callee);
/* Whether it has a `free` or an `operator delete` that is not glibc's, or does not lead there. */
bool native_replaces_allocator(const struct image *image);
/* Whether it starts processes or programs, and itself no threads, as a shell does. */
bool native_is_launcher(const struct image *image);

/* Whether the program's source surely makes this load, which a compiler is often free to invent. */
bool native_load_is_needed(const struct image *image, uint64_t bias, const struct listing *function,
                           const struct instruction *load);

/* Whether the program is wrong to reach this load while its object is freed, even if invented. */
bool native_load_needs_live_object(const char *name, const struct listing *function,
                                   const struct instruction *load);
