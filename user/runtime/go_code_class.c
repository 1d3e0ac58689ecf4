/* Whose code a Go function is. */
#include "base/util.h"
#include "runtime/go.h"
#include "runtime/names.h"

/* These race on purpose, and Go's own detector does not look inside them either. */
static const char *const runtime_packages[] = {
    "runtime.*",
    "runtime/internal/*",
    "runtime/cgo.*",
    "internal/runtime/*",
    "sync.*",
    "internal/sync.*",
    "internal/bytealg.*",
    "internal/chacha8rand.*",
    "internal/cpu.*",
    "sync/atomic.*",
    NULL,
};

/* The first element of each import path in the standard library. */
static const char *const standard_roots[] = {
    "archive",  "bufio",   "bytes",   "cmp",      "compress", "container", "context", "crypto",
    "database", "debug",   "embed",   "encoding", "errors",   "expvar",    "flag",    "fmt",
    "go",       "hash",    "html",    "image",    "index",    "internal",  "io",      "iter",
    "log",      "maps",    "math",    "mime",     "net",      "os",        "path",    "plugin",
    "reflect",  "regexp",  "runtime", "slices",   "sort",     "strconv",   "strings", "sync",
    "syscall",  "testing", "text",    "time",     "type",     "unicode",   "unique",  "vendor",
    "weak",     NULL,
};

/* PACKAGE.init, PACKAGE.init.N or PACKAGE.map.init.N. A dot in a package's own name is escaped. */
static bool is_initialiser(const char *name)
{
    const char *rest = strchr(strrchr(name, '/') ?: name, '.');
    if (!rest)
        return false;
    rest += starts_with(rest, ".map.") ? strlen(".map") : 0;
    return starts_with(rest, ".init") &&
           rest[strlen(".init") + strspn(rest + strlen(".init"), ".0123456789")] == '\0';
}

bool go_is_standard(const char *name)
{
    size_t length = strcspn(name, "/.:");
    for (const char *const *root = standard_roots; *root; root++) {
        if (**root != *name || strlen(*root) != length || strncmp(name, *root, length) != 0)
            continue;
        /* In go.uber.org/zap, the first element goes on after the dot. */
        return !(name[length] == '.' && name[strcspn(name, "/[(")] == '/');
    }
    return false;
}

enum code_class go_code_class(const struct function *function)
{
    const char *name = function->name;
    /* Assembly follows no rule that we could lean on: its plain MOV may be an atomic store. */
    if (function->is_go_assembly || name_is_in(name, runtime_packages))
        return CODE_CLASS_RUNTIME;
    /* In FIPS mode, this code hashes itself when the program starts. */
    if (starts_with(name, "crypto/internal/fips140"))
        return CODE_CLASS_RUNTIME;
    /* An initialiser runs before there is much to race with, and would use up a start-up's holds.
     */
    if (is_initialiser(name))
        return CODE_CLASS_STANDARD_LIBRARY;
    if (starts_with(name, "main."))
        return CODE_CLASS_OWN;

    return go_is_standard(name) ? CODE_CLASS_STANDARD_LIBRARY : CODE_CLASS_DEPENDENCY;
}

bool go_is_runtime(const struct go_runtime *runtime, const char *function, const char *file)
{
    const char *folder = runtime->runtime_folder;
    return name_is_in(function, runtime_packages) ||
           (file && folder && starts_with(file, folder) && !strchr(file + strlen(folder), '/'));
}
