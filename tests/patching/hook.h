#pragma once

#include <stddef.h>

/* The bytes lie within one page. */
void write_code(void *code, const void *bytes, size_t size);
