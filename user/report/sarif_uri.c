#include "report/sarif_uri.h"

#include <unistd.h>

#include "base/util.h"
#include "base/vec.h"

#define UNRESERVED "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~"
#define ENCODED_LENGTH (sizeof("%NN") - 1)

/* Without empty names, `.` or a final slash, and with `..` only where a relative path starts. */
static char *clean_path(const char *path)
{
    bool is_absolute = path[0] == '/';
    AUTO_FREE char *copy = xstrdup(path);
    VEC(const char *) names = {0};
    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        bool goes_up = strcmp(name, "..") == 0;
        if (goes_up && names.count && strcmp(*vec_last(&names), "..") != 0)
            names.count--;
        else if (goes_up ? !is_absolute : name[0] && strcmp(name, ".") != 0)
            vec_push(&names, name);
    }

    char *clean = xcalloc(strlen(path) + 1, 1);
    char *end = stpcpy(clean, is_absolute ? "/" : "");
    for (size_t i = 0; i < names.count; i++)
        end = stpcpy(stpcpy(end, i ? "/" : ""), names.items[i]);
    vec_free(&names);
    return clean;
}

/* What follows the folder in the path, or NULL if that is not inside it. Both are clean. */
static const char *below(const char *folder, const char *path)
{
    if (!folder || !starts_with(path, folder))
        return NULL;
    const char *rest = path + strlen(folder);
    if (folder[0] && !ends_with(folder, "/") && *rest++ != '/')
        return NULL;
    bool leaves = rest[0] == '/' || starts_with(rest, "../") || strcmp(rest, "..") == 0;
    return rest[0] && !leaves ? rest : NULL;
}

static const char *below_root(const struct source_root *root, const char *path)
{
    return below(root->given, path) ?: below(root->absolute, path);
}

/* A colon is encoded too, so that no relative path reads as a scheme. */
static char *percent_encode(const char *path)
{
    char *encoded = xcalloc(strlen(path) + 1, ENCODED_LENGTH);
    for (char *end = encoded; *path; path++) {
        if (strchr(UNRESERVED "/", *path))
            *end++ = *path;
        else
            end += snprintf(end, ENCODED_LENGTH + 1, "%%%02X", (uint8_t)*path);
    }
    return encoded;
}

struct source_root source_root_of(const char *folder)
{
    struct source_root root = {.given = clean_path(folder ?: ".")};
    if (!folder || folder[0] == '/')
        return root;
    AUTO_FREE char *here = get_current_dir_name();
    if (here) {
        AUTO_FREE char *joined = xasprintf("%s/%s", here, folder);
        root.absolute = clean_path(joined);
    }
    return root;
}

void source_root_free(struct source_root *root)
{
    free(root->given);
    free(root->absolute);
}

bool source_root_holds(const struct source_root *root, const char *path)
{
    AUTO_FREE char *clean = clean_path(path);
    return below_root(root, clean);
}

char *sarif_uri_of_source(const struct source_root *root, const char *path)
{
    AUTO_FREE char *clean = clean_path(path);
    return sarif_uri_of_path(below_root(root, clean) ?: clean);
}

char *sarif_uri_of_path(const char *path)
{
    AUTO_FREE char *clean = clean_path(path);
    AUTO_FREE char *encoded = percent_encode(clean[0] ? clean : ".");
    return xasprintf("%s%s", clean[0] == '/' ? "file://" : "", encoded);
}
