/* What the harnesses share. */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Each harness defines this. Interned strings last until it returns. */
void fuzz(const uint8_t *data, size_t size);

/* A file in memory. */
int fuzz_file(const void *data, size_t size);
/* The caller frees it. */
char *fuzz_path_of(int fd);

/* Frees the error. */
bool succeeded(struct error *error);

/* Reads all of a string, for ASan to check. NULL is fine. */
void touch(const char *text);
