/* Finds the stores in a function that may be sampled, and the functions that it calls. */
#pragma once

#include "program/scanner.h"

void function_scanner_free(struct function_scanner *scanner);

/* Fills in a new module's `code`, if it may be probed. */
void function_scanner_add_module(struct function_scanner *scanner, struct module *module);
/* Only fills in the scanner's `scan`. False if the function's bytes may not all be code. */
bool function_decode(struct function_scanner *scanner, const struct module *module,
                     uint32_t number);
/* Does nothing if the function has been scanned, or is the runtime's. */
void function_scan(struct function_scanner *scanner, struct module *module, uint32_t function);

/* The site at an address in the target, or (if `ending`) just before it; or NULL. */
struct site *function_scanner_site_at(struct function_scanner *scanner, uint64_t address,
                                      bool ending);
