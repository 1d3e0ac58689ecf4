/*
 * The body of a record: a sequence of fields, each a NUL-terminated key, a 32-bit size and a value.
 * A value is a number, text, bytes or a group of further fields; a repeated key makes a list. An
 * absent field reads as 0, NULL or an empty group.
 *
 * Unlike JSON, this keeps names that are not UTF-8 and all 64 bits, and is read in place.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* Longer text is cut, which keeps the largest race within one record. */
#define FIELD_MAX_TEXT 4096

typedef VEC(uint8_t) byte_vec;

void field_put_number(byte_vec *out, const char *key, uint64_t number);
/* NULL puts nothing. */
void field_put_text(byte_vec *out, const char *key, const char *text);
void field_put_bytes(byte_vec *out, const char *key, const void *value, size_t size);
/* The fields put between these two calls form the group. */
size_t field_begin_group(byte_vec *out, const char *key);
void field_end_group(byte_vec *out, size_t group);

/* A view of untrusted bytes. Reading ends at the first field that does not fit. */
struct fields {
    const uint8_t *bytes;
    size_t size;
};

/* Finds the next field with this key, and moves `rest` past it. */
bool field_next(struct fields *rest, const char *key, struct fields *value);

struct fields field_group(struct fields fields, const char *key);
uint64_t field_as_number(struct fields value);
uint64_t field_number(struct fields fields, const char *key);
uint64_t field_number_or(struct fields fields, const char *key, uint64_t absent);
/* Interned. */
const char *field_text(struct fields fields, const char *key);
