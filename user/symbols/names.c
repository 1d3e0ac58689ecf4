#include "symbols/names.h"

#include <setjmp.h>
#include <stdio.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* Red Hat's layout */
#endif
#undef ARRAY_SIZE /* libiberty has one too */

#include "base/intern.h"
#include "base/util.h"

#define MAX_NAME 2048

/* What compilers append, after a dot, to the copies and pieces that they make of a function. */
static const char *const clone_suffixes[] = {
    "constprop", "isra", "part", "cold", "llvm", "lto_priv", "localalias", "__uniq", "specialized",
};

static bool is_clone_suffix(const char *text)
{
    size_t length = strcspn(text, ".");
    for (size_t i = 0; i < ARRAY_SIZE(clone_suffixes); i++)
        if (length == strlen(clone_suffixes[i]) && starts_with(text, clone_suffixes[i]))
            return true;
    return false;
}

static void cut_suffixes(char *name)
{
    name[strcspn(name, "@")] = '\0';
    /* Two dots are how Rust mangles "::". */
    for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        if (dot > name && dot[-1] != '.' && is_clone_suffix(dot + 1)) {
            *dot = '\0';
            return;
        }
    }
}

struct output {
    char text[MAX_NAME];
    size_t length;
    jmp_buf full;
};

/* A short symbol can demangle to gigabytes, and a jump is the only way to stop the demangler. */
static void append(const char *text, size_t length, void *context)
{
    struct output *output = context;
    size_t taken = MIN(length, sizeof(output->text) - 1 - output->length);
    memcpy(output->text + output->length, text, taken);
    output->length += taken;
    output->text[output->length] = '\0';
    if (taken < length)
        longjmp(output->full, 1);
}

static bool demangle(const char *name, int cplus_options, struct output *output)
{
    if (setjmp(output->full))
        return true;
    /* Rust goes first, since its older names are valid C++ ones too. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, append, output))
        return true;
    output->length = 0;
    return cplus_demangle_v3_callback(name, cplus_options, append, output);
}

static const char *name_of(const char *symbol, int cplus_options)
{
    if (!symbol)
        return NULL;
    char name[MAX_NAME];
    snprintf(name, sizeof(name), "%s", symbol);
    cut_suffixes(name);
    struct output output = {0};
    return intern(demangle(name, cplus_options, &output) ? output.text : name);
}

const char *readable_name(const char *symbol)
{
    return name_of(symbol, DMGL_NO_OPTS);
}

const char *readable_signature(const char *symbol)
{
    if (!symbol || !starts_with(symbol, "_Z"))
        return NULL;
    const char *signature = name_of(symbol, DMGL_PARAMS | DMGL_ANSI);
    return signature == readable_name(symbol) ? NULL : signature;
}
