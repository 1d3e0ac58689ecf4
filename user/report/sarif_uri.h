/* Paths from the target as URIs. No file is opened: the source is rarely where it was built. */
#pragma once

#include <stdbool.h>

/* The top of the repository, as the paths in the binary spell it. */
struct source_root {
    char *given;    /* may be a relative prefix, such as the module path that -trimpath leaves */
    char *absolute; /* the same, from the working directory */
};

/* With a NULL folder, only the paths that are relative already are inside. */
struct source_root source_root_of(const char *folder);
void source_root_free(struct source_root *root);

bool source_root_holds(const struct source_root *root, const char *path);

/* Relative to the root for a path inside it. The caller frees it. */
char *sarif_uri_of_source(const struct source_root *root, const char *path);
/* A file: URI, or a relative one for a relative path. The caller frees it. */
char *sarif_uri_of_path(const char *path);
