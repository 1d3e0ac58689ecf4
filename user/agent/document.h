/* A YAML file, read through tables of keys. Every error names the file and the line. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "base/vec.h"

#define DOCUMENT_MAX_SIZE (1 << 20)

struct document;

struct value {
    struct document *document;
    struct yaml_node_s *node;
    const char *where; /* "FILE:LINE: KEY", to start an error with */
};

typedef struct error *value_reader(const struct value *value, void *field);

/* A table ends with a key that has no name. */
struct key {
    const char *name;
    value_reader *read;
    size_t offset; /* of the field */
};

/* An empty file is an empty mapping. Free `*loaded` after a failure too. */
struct error *document_load(const char *path, struct document **loaded, struct value *root);
void document_free(struct document *document);
/* Makes allocated text last as long as the document. */
const char *document_keep(struct document *document, char *text);

/* Not empty. It lasts as long as the document. */
struct error *value_text(const struct value *value, const char **text);
/* Calls `read` for each item. A missing value is an empty list. */
struct error *value_list(const struct value *value, value_reader *read, void *field);
/* Refuses unknown and repeated keys. A missing value is an empty mapping. */
struct error *value_mapping(const struct value *value, const struct key *keys, void *fields);
