/* Chooses which of a function's instructions and calls are sampled as stores, and where. */
#pragma once

#include "program/scanner.h"

typedef VEC(struct store) store_vec;

/* The scanner's `scan` must be of that function. */
store_vec stores_find(struct function_scanner *scanner, struct module *module, uint32_t number);
